#!lua flags=no-writes
-- One page of a table: the next cursor, its keys with their totals, and each key's successes or row.

local prefix, layout, cursor, count = unpack(ARGV)
local page = redis.call('HSCAN', prefix .. 'keys', cursor, 'COUNT', count)
local keys, rows = page[2], {}
for i = 1, #keys, 2 do
  if layout == 'coin' then
    rows[#rows + 1] = redis.call('HGET', prefix .. 'successes', keys[i]) or '0'
  else
    rows[#rows + 1] = redis.call('HGETALL', prefix .. 'row:' .. keys[i])
  end
end
return cmsgpack.pack({page[1], keys, rows})
