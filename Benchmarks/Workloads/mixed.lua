-- A fraction of a second of ordinary work for Lua's interpreter: calls, tables, strings, sorting and garbage.
local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local function tree(depth)
  if depth == 0 then return {} end
  return { tree(depth - 1), tree(depth - 1) }
end

local checksum = 0
for round = 1, 100 do
  local words, counts = {}, {}
  for index = 1, 400 do
    words[index] = string.format("w%d", index * round * 7919 % 1009)
  end
  table.sort(words, function(left, right) return left < right end)
  for word in table.concat(words, " "):gmatch("%w+") do
    counts[word] = (counts[word] or 0) + 1
  end
  checksum = checksum + fibonacci(20) + #tree(10) + #string.rep(words[1], 3)
end
print(checksum)
