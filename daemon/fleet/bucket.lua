-- Makes write number ARGV[1] to a bucket, if it holds all writes before that one: ARGV[2] fields to
-- remove, and then fields and their rows. Returns 1 if the bucket has that write now, and else 0.
-- So a write may be sent twice, and one that a failover lost is noticed at the next.
local bucket, number, removed = KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[2])

local held = tonumber(redis.call('HGET', bucket, 'n')) or 0
if held + 1 ~= number then return held == number and 1 or 0 end

local function in_parts(command, first, last)
  for at = first, last, 1000 do
    redis.call(command, bucket, unpack(ARGV, at, math.min(at + 999, last)))
  end
end

in_parts('HDEL', 3, 2 + removed)
in_parts('HSET', 3 + removed, #ARGV)
redis.call('HSET', bucket, 'n', ARGV[1])

-- Only a first write can come from a learner that was replaced while suspended, and nobody would remove
-- the empty bucket that it leaves.
if number == 1 then redis.call('EXPIRE', bucket, 600) end
if number == 2 then redis.call('PERSIST', bucket) end
return 1
