-- Runs before each read of the feedback stream, as one atomic step in Redis. It checks that the
-- stream still goes on from the journal's cursor, acknowledges and trims up to that cursor, and moves
-- the list's entries into the stream. Returns a verdict, and the cursor to read from.
--
-- The journal's cursor is the truth. Our consumer group is only a bookmark that other readers see.
local stream, queue, group, cursor = KEYS[1], KEYS[2], ARGV[1], ARGV[2]

local function to_table(flat)
  local fields = {}
  for i = 1, #flat, 2 do fields[flat[i]] = flat[i + 1] end
  return fields
end

-- Ids are compared as text, since Lua's numbers cannot hold 64 bits.
local function sortable(id)
  return (id:gsub('%d+', function(digits) return ('0'):rep(20 - #digits) .. digits end))
end

local function before(a, b) return sortable(a) < sortable(b) end

local function read_groups()
  local groups = {}
  if redis.call('EXISTS', stream) == 1 then
    for _, flat in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
      local fields = to_table(flat)
      groups[fields['name']] = fields
    end
  end
  return groups
end

-- The entry at the least bookmark stays, so that its absence can show a trim by someone else.
local function acknowledge(groups)
  if groups[group]['last-delivered-id'] ~= cursor then
    redis.call('XGROUP', 'SETID', stream, group, cursor)
  end
  local least = cursor
  for name, other in pairs(groups) do
    local needed = other['last-delivered-id']
    if other['pending'] > 0 then needed = redis.call('XPENDING', stream, name)[2] end
    if name ~= group and before(needed, least) then least = needed end
  end
  redis.call('XTRIM', stream, 'MINID', least)
end

-- If the stream takes no more, the entries stay in the list, and the stream is still read.
local function move_queue()
  for _, entry in ipairs(redis.call('LRANGE', queue, 0, 999)) do
    if type(redis.pcall('XADD', stream, '*', 'json', entry)) ~= 'string' then return end
    redis.call('LPOP', queue)
  end
end

-- A Redis that is out of memory lets a script go on once it has written. This write changes nothing,
-- and without it we could not join the very stream that we are to drain.
redis.call('XTRIM', stream, 'MINID', '0-0')

local groups = read_groups()
if not groups[group] then
  if cursor ~= '0-0' and #redis.call('XRANGE', stream, cursor, cursor) == 0 then
    return {'replaced', '0-0'}
  end
  redis.call('XGROUP', 'CREATE', stream, group, cursor, 'MKSTREAM')
  groups = read_groups()
end

local facts = to_table(redis.call('XINFO', 'STREAM', stream))
local last, first = facts['last-generated-id'], facts['first-entry']
if before(last, cursor) then return {'rewound', last} end
local has_unread = cursor ~= '0-0' and before(cursor, last)
if has_unread and not first then return {'trimmed', last} end

acknowledge(groups)
move_queue()
return {has_unread and before(cursor, first[1]) and 'trimmed' or 'ok', cursor}
