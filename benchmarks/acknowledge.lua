-- For wrk. The file holds the bodies' starts, and then a signature and an end for each delivery.
local starts, ends, sent = {}, {}, 0
local head = "POST /webhook HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\nUser-Agent: GitHub-Hookshot/0000000\r\n"
  .. "Content-Type: application/json\r\nContent-Length: %d\r\nX-GitHub-Event: issue_comment\r\n"
  .. "X-GitHub-Delivery: %d\r\nX-Hub-Signature-256: sha256=%s\r\n\r\n"

function init(arguments)
  for line in io.lines(arguments[1]) do
    table.insert(#starts < tonumber(arguments[2]) and starts or ends, line)
  end
  sent = tonumber(arguments[3])
end

function request()
  local start, line = starts[sent % #starts + 1], ends[sent + 1]
  local ending = line:sub(66)
  sent = sent + 1
  return head:format(#start + #ending, sent, line:sub(1, 64)) .. start .. ending
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(("%d %d %d %d"):format(summary.requests, failed, summary.duration, latency:percentile(99)))
end
