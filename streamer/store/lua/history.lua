#!lua flags=no-writes
-- One key's counts in a range of steps: a list of {step, trials and successes, or the row}.

local prefix, layout, key, first, last = unpack(ARGV)
local held = redis.call('HMGET', prefix .. 'state', 'oldest', 'newest')
local found = {}
if held[1] then
  for step = math.max(first, held[1]), math.min(last, held[2]) do
    local at = string.format('%sstep:%d:', prefix, step)
    if layout == 'coin' then
      local trials = redis.call('HGET', at .. 'keys', key)
      if trials then
        found[#found + 1] = {step, {trials, redis.call('HGET', at .. 'successes', key) or '0'}}
      end
    else
      local row = redis.call('HGETALL', at .. 'row:' .. key)
      if #row > 0 then found[#found + 1] = {step, row} end
    end
  end
end
return cmsgpack.pack(found)
