-- Runs before each read of the feedback stream, as one atomic step in Redis. It checks that the
-- stream still goes on from the journal's cursor, acknowledges and trims up to that cursor, and moves
-- the list's entries into the stream. Returns a verdict, the cursor to read from, what is wrong with
-- the list, if anything, and 'empty' if nothing is left in it.
--
-- The journal's cursor is the truth. Our consumer group is only a bookmark that other readers see.
--
-- Without a queue, the list is left alone. Only a fleet's learner has the last keys and arguments.
local stream, queue, lease, learners = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local token, snapshot_group, kept_from = ARGV[5], 'clickd-' .. ARGV[6] .. '-snapshot', ARGV[7]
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

-- Former learners will never read on. What their successor needs is held by the snapshot's group,
-- which '0-0' leaves where it is. Returns whether anything has changed.
local function tend_fleet_groups(groups)
  local changed = false
  for name in pairs(groups) do
    local is_former = name ~= group and redis.call('HGET', learners, name) == 'group'
    if is_former or (name == snapshot_group and kept_from == '') then
      redis.call('XGROUP', 'DESTROY', stream, name)
      changed = redis.call('HDEL', learners, name)
    end
  end
  local held = groups[snapshot_group]
  if kept_from == '' or (held and (kept_from == '0-0' or kept_from == held['last-delivered-id'])) then
    return changed
  end
  return redis.call('XGROUP', held and 'SETID' or 'CREATE', stream, snapshot_group, kept_from)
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

if lease and redis.call('GET', lease) ~= token then return redis.error_reply('the lease has lapsed') end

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

if lease and tend_fleet_groups(groups) then groups = read_groups() end
acknowledge(groups)
if not queue then return {verdict, cursor, '', 'empty'} end
local fault = move_queue()
local left = redis.pcall('LLEN', queue)
return {verdict, cursor, fault, (type(left) ~= 'number' or left == 0) and 'empty' or ''}
