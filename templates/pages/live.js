// Shows times in the reader's zone, and keeps a live page current. Every page works without it.
const format = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
const main = document.querySelector("main");

function localise(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = format.format(new Date(time.dateTime));
}

// Only what differs is touched, so that what the reader has opened, selected or scrolled to stays.
function patch(old, fresh) {
  if (old.isEqualNode(fresh) || (old.id === "filter" && fresh.id === "filter")) return;
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id || old.nodeType !== Node.ELEMENT_NODE) {
    return old.replaceWith(fresh);
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, index) => (olds[index] ? patch(olds[index], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

async function refresh() {
  const list = main.dataset.version === "list";
  const reply = await fetch(location.href, { headers: { "X-Seen": main.dataset.version } });
  if (reply.status === 401 || reply.status === 404) location.reload();
  if (reply.status === 200) {
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    const following = !list && scrollY > 0 && scrollY + innerHeight >= document.body.scrollHeight - 4;
    localise(fresh);
    document.title = fresh.title;
    patch(main, fresh.querySelector("main"));
    if (following) scrollTo(0, document.body.scrollHeight);
  }
  return reply.ok;
}

async function keepCurrent() {
  while (main.dataset.version) {
    await new Promise((wake) => setTimeout(wake, main.dataset.version === "list" ? 5000 : 2000));
    if (!document.hidden) document.getElementById("stale").hidden = await refresh().catch(() => false);
  }
}

localise(document);
keepCurrent();
