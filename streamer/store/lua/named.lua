#!lua flags=no-writes
-- The lifetime counts of the keys named: for each, a coin's trials and successes, or its row.

local prefix, layout = ARGV[1], ARGV[2]
local rows = {}
for i = 3, #ARGV do
  local key = ARGV[i]
  if layout == 'coin' then
    rows[i - 2] = {
      redis.call('HGET', prefix .. 'keys', key), redis.call('HGET', prefix .. 'successes', key)
    }
  else
    rows[i - 2] = redis.call('HGETALL', prefix .. 'row:' .. key)
  end
end
return cmsgpack.pack(rows)
