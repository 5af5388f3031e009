#!lua flags=no-writes
-- One page of a table: the next cursor, its keys, and each key's row or its trials and successes.

local prefix, layout, cursor, count = unpack(ARGV)
local page = redis.call('HSCAN', prefix .. 'keys', cursor, 'COUNT', count)
local found, keys, rows, successes = page[2], {}, {}, {}
for i = 1, #found / 2 do
  keys[i] = found[2 * i - 1]
  rows[i] = layout == 'coin' and found[2 * i] or redis.call('HGETALL', prefix .. 'row:' .. keys[i])
end
if layout == 'coin' then
  for first = 1, #keys, 4000 do  -- unpack takes only so many
    local last = math.min(first + 3999, #keys)
    for i, n in ipairs(redis.call('HMGET', prefix .. 'successes', unpack(keys, first, last))) do
      successes[first + i - 1] = n or '0'
    end
  end
end
return cmsgpack.pack({page[1], keys, rows, successes})
