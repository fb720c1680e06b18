-- Runs before each read of the feedback stream, as one atomic step in Redis. It checks that the
-- stream still goes on from the journal's cursor, acknowledges and trims up to that cursor, and moves
-- the list's entries into the stream. Returns a verdict, the cursor to read from, what is wrong with
-- the list, if anything, and 'empty' if nothing is left in it.
--
-- The journal's cursor is the truth. Our consumer group is only a bookmark that other readers see.
local stream, queue = KEYS[1], KEYS[2]
local group, cursor, first_read, idle = ARGV[1], ARGV[2], ARGV[3], ARGV[4] == 'idle'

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

-- Whatever goes wrong here, the entries stay in the list, and the stream is still read.
local function move_queue()
  local entries = redis.pcall('LRANGE', queue, 0, 999)
  if entries.err then return entries.err end
  for _, entry in ipairs(entries) do
    local added = redis.pcall('XADD', stream, '*', 'json', entry)
    if type(added) ~= 'string' then return added.err end
    redis.call('LPOP', queue)
  end
  return ''
end

local function holds(id) return id ~= '' and #redis.call('XRANGE', stream, id, id) > 0 end

local function find_gap()
  local facts = to_table(redis.call('XINFO', 'STREAM', stream))
  local last, first = facts['last-generated-id'], facts['first-entry']
  if before(last, cursor) then return 'rewound', last end
  if cursor == '0-0' or cursor == last then return 'ok', cursor end
  if not first then return 'trimmed', last end
  return before(cursor, first[1]) and 'trimmed' or 'ok', cursor
end

-- A Redis that is out of memory lets a script go on once it has written. This write changes nothing,
-- and without it we could not join the very stream that we are to drain.
redis.call('XTRIM', stream, 'MINID', '0-0')

-- Without our group this is another stream, unless it holds an entry that we have read: then it is
-- ours, restored from a snapshot that is older than the group.
local groups = read_groups()
if not groups[group] then
  if cursor ~= '0-0' and not holds(cursor) and not holds(first_read) then
    return {'replaced', '0-0', '', ''}
  end
  redis.call('XGROUP', 'CREATE', stream, group, cursor, 'MKSTREAM')
  groups, idle = read_groups(), false
end

-- Looking for a gap copies two whole entries, and none can have opened while a read found nothing.
local verdict, next_cursor = 'ok', cursor
if not idle then verdict, next_cursor = find_gap() end
if next_cursor ~= cursor then return {verdict, next_cursor, '', ''} end

acknowledge(groups)
local fault = move_queue()
local left = redis.pcall('LLEN', queue)
return {verdict, cursor, fault, (type(left) ~= 'number' or left == 0) and 'empty' or ''}
