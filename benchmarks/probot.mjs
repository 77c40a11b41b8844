// A Probot app that picks the command out of a comment. With DATABASE, it stores that as durably as gatecrew does.
import { createServer } from "node:http";
import Database from "better-sqlite3";
import { Probot, createNodeMiddleware } from "probot";

const { APP_ID, PRIVATE_KEY, WEBHOOK_SECRET, GITHUB_URL, PORT, DATABASE } = process.env;
let insert;
if (DATABASE) {
  const database = new Database(DATABASE);
  database.pragma("journal_mode = WAL");
  database.pragma("synchronous = FULL");
  database.exec("CREATE TABLE inbox (comment INTEGER PRIMARY KEY, repository, number, sender, command)");
  insert = database.prepare("INSERT OR IGNORE INTO inbox VALUES (?, ?, ?, ?, ?)");
}

function app(probot) {
  probot.on("issue_comment.created", ({ payload: { comment, repository, issue, sender } }) => {
    const [command] = comment.body.match(/^\/\w+.*/m);
    insert?.run(comment.id, repository.id, issue.number, sender.login, command);
  });
}

const probot = new Probot({
  appId: APP_ID,
  privateKey: PRIVATE_KEY,
  secret: WEBHOOK_SECRET,
  baseUrl: GITHUB_URL,
  logLevel: "warn",
});
const middleware = await createNodeMiddleware(app, { probot, webhooksPath: "/webhook" });
createServer((request, response) => middleware(request, response, () => response.writeHead(404).end())).listen(
  PORT,
  "127.0.0.1",
);
