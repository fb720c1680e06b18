-- Takes or renews the learner's lease. Returns its epoch, or else who has it or has had it since; in
-- a list, if the asker's folder was replaced and can never have it again.
--
-- A token is a state folder's identity and then a process's. A folder's lock admits one process, so
-- a restart need not wait for the lease that its crash left behind.
local lease, learners = KEYS[1], KEYS[2]
local token, mine, milliseconds, group, who = ARGV[1], tonumber(ARGV[2]), ARGV[3], ARGV[4], ARGV[5]

local holder = redis.call('GET', lease)
local last = redis.call('HMGET', learners, 'epoch', 'token', 'who', 'last_group', 'replaced:' .. group)
local epoch = tonumber(last[1]) or 0

if last[2] ~= token and mine > 0 and epoch >= mine then return last[3] or 'unknown' end
if last[5] then return {last[3] or 'unknown'} end
if holder and holder:sub(1, 16) ~= token:sub(1, 16) then return last[3] or 'unknown' end
if last[2] ~= token then epoch = math.max(epoch, mine) + 1 end

-- A Redis that is out of memory lets a script go on once it has deleted.
redis.call('DEL', lease)
redis.call('SET', lease, token, 'PX', milliseconds)
redis.call('HSET', learners, 'epoch', epoch, 'token', token, 'who', who, 'last_group', group, group, 'group')
if last[4] and last[4] ~= group then redis.call('HSET', learners, 'replaced:' .. last[4], epoch) end
return epoch
