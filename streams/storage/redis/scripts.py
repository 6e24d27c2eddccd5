"""The Lua scripts with which `RedisStore` reads and writes in one step."""

# Sets every field of a hash to its new value, if all still hold their old ones ("" is none).
# ARGV holds (field, old, new) triples.
COMPARE_AND_SET = """
for i = 1, #ARGV, 3 do
  if (redis.call('HGET', KEYS[1], ARGV[i]) or '') ~= ARGV[i + 1] then return 0 end
end
for i = 1, #ARGV, 3 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 2]) end
return 1
"""
# A fencing token is a time, so that none comes twice even if Redis loses its writes. The latest
# is stored as `turn`.
TAKE_FENCE = """
local now = redis.call('TIME')
local previous, outbox, settled = unpack(redis.call('HMGET', KEYS[1], 'turn', 'outbox', 'settled'))
previous = tonumber(previous or 0)
local token = math.max(previous + 1, now[1] * 1000 + math.floor(now[2] / 1000))
redis.call('HSET', KEYS[1], 'turn', string.format('%.0f', token))
local position, totals = redis.call('HGET', KEYS[2], ARGV[1]), redis.call('HGET', KEYS[3], ARGV[1])
return {token, position, totals, outbox, previous, settled}
"""
# The fence: only the holder of the partition's latest token, under the current model, may write.
# Whoever is refused has published predictions that no state records, and the owner must learn it.
COMMIT = """
local token, model, partition, position, totals, outbox = unpack(ARGV, 1, 6)
if redis.call('HGET', KEYS[1], 'turn') ~= token then
  if tonumber(redis.call('HGET', KEYS[1], 'settled') or 0) > tonumber(token) then
    redis.call('HSET', KEYS[1], 'settled', string.format('%.0f', token - 1))
    redis.call('HINCRBY', KEYS[1], 'turn', 1)
  end
  return 0
end
if redis.call('HGET', KEYS[2], 'model') ~= model then return 0 end
for i = 8, #ARGV, 2000 do
  redis.call('HSET', KEYS[3], unpack(ARGV, i, math.min(i + 1999, #ARGV)))
end
for _, command in ipairs(cjson.decode(ARGV[7])) do redis.call(unpack(command)) end
redis.call('HSET', KEYS[1], 'outbox', outbox, 'settled', token)
if totals ~= '' then redis.call('HSET', KEYS[4], partition, totals) end
if position ~= '' then redis.call('HSET', KEYS[5], partition, position) end
return 1
"""
PUBLISH_MODEL = """
if redis.call('HGET', KEYS[1], 'model') ~= ARGV[1] then return 0 end
if tonumber(redis.call('HGET', KEYS[1], 'trained') or 0) >= tonumber(ARGV[2]) then return 0 end
local now = redis.call('TIME')[1]
redis.call('HSET', KEYS[1], 'trained', ARGV[2], 'training', ARGV[3], 'trained_at', now)
redis.call('SET', KEYS[2], ARGV[4])
return 1
"""
# ARGV holds the task's number, or "" for any, and then (partition, position) pairs.
ADVANCE = """
if ARGV[1] ~= '' and redis.call('HGET', KEYS[2], 'model') ~= ARGV[1] then return end
for i = 2, #ARGV, 2 do
  if tonumber(redis.call('HGET', KEYS[1], ARGV[i]) or -1) < tonumber(ARGV[i + 1]) then
    redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1])
  end
end
"""
# Takes up to ARGV[1] alerts from a budget of ARGV[2]. Every published alert counts, even if its
# grant was lost. An emptied Redis must not gain settings by this.
GRANT = """
if redis.call('EXISTS', KEYS[1]) == 0 then return 0 end
local used = tonumber(redis.call('HGET', KEYS[1], 'alerts') or 0)
used = math.max(used, redis.call('SCARD', KEYS[2]))
local granted = math.max(math.min(tonumber(ARGV[1]), tonumber(ARGV[2]) - used), 0)
redis.call('HSET', KEYS[1], 'alerts', used + granted)
return granted
"""
HOLD_LEASE = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""
