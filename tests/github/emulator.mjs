// Starts the emulator with the seed given, behind a front that prints its own address.
// GitHub takes /repositories/ID for /repos/OWNER/NAME in any path. The emulator does not, so the front maps it.
import { once } from "node:events";
import http from "node:http";
import { createEmulator } from "emulate";

const emulator = await createEmulator({ service: "github", port: 0, seed: JSON.parse(process.argv[2]) });
const origin = `http://127.0.0.1:${new URL(emulator.url).port}`;

const front = http.createServer(async (request, response) => {
  let path = request.url;
  const [byId] = path.match(/^\/repositories\/\d+(?=\/)/) ?? [];
  if (byId) {
    const repository = await (await fetch(origin + byId)).json();
    path = path.replace(byId, `/repos/${repository.full_name}`);
  }
  const onward = http.request(origin + path, { method: request.method, headers: request.headers }, (reply) =>
    reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
  );
  request.pipe(onward);
});
await once(front.listen(0, "127.0.0.1"), "listening");
console.log(JSON.stringify({ url: `http://127.0.0.1:${front.address().port}`, key: emulator.generatedSecrets[0].value }));
