#!lua flags=allow-oom
-- Free a little of the steps below a floor, so that Redis is never held up. Returns 1 when done.

local prefix, layout, floor = ARGV[1], ARGV[2], tonumber(ARGV[3])
local call = redis.call
local state = prefix .. 'state'

if tonumber(call('HGET', state, 'oldest') or floor) >= floor then return 1 end

local budget = 5000
for _, step in ipairs(call('HKEYS', prefix .. 'steps')) do
  if tonumber(step) < floor then
    local at = prefix .. 'step:' .. step .. ':'
    if layout ~= 'coin' then
      for _, key in ipairs(call('HRANDFIELD', at .. 'keys', budget)) do
        call('UNLINK', at .. 'row:' .. key)
        call('HDEL', at .. 'keys', key)
        budget = budget - 1
      end
    end
    if budget <= 0 then return 0 end
    call('UNLINK', at .. 'keys', at .. 'successes')
    call('HDEL', prefix .. 'steps', step)
    budget = budget - 1
  end
end
call('HSET', state, 'oldest', ARGV[3])
return 1
