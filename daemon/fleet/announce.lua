-- Appends an update to its generation's chain. The first makes that generation the one to follow.
-- Returns 1 if the chain ends with that update now, and 0 if Redis has lost some of it. Without an
-- update it only checks.
local lease, head, updates = KEYS[1], KEYS[2], KEYS[3]
local token, generation, number, update, kept, description = unpack(ARGV)

if redis.call('GET', lease) ~= token then return redis.error_reply('the lease has lapsed') end

local held = redis.call('HMGET', head, 'generation', 'number')
local last = held[1] == generation and redis.call('EXISTS', updates) == 1 and tonumber(held[2]) or 0
if last == tonumber(number) then return 1 end
if last + 1 ~= tonumber(number) or update == '' then return 0 end

redis.call('XADD', updates, 'MAXLEN', kept, number .. '-0', 'update', update)
redis.call('HSET', head, 'generation', generation, 'number', number)
if last == 0 then redis.call('HSET', head, 'description', description) end
return 1
