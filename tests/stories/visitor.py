"""Someone at the dashboard, over plain HTTP."""

import html
import re

import httpx


class Visitor(httpx.Client):
    def __init__(self, server, login=None):
        super().__init__(base_url=server.url, trust_env=False, verify=False, timeout=60)
        self._login = login

    def __enter__(self):
        super().__enter__()
        if self._login:
            assert self.get(self.authorise(self._login)).status_code == 303
        return self

    def authorise(self, login, then="/"):
        """Gives the address to which GitHub sends the browser back."""
        github = self.get("/sign-in", params={"then": then}).headers["Location"]
        return self.post(github, data={"login": login}).headers["Location"]

    def read(self, path):
        page = self.get(path)
        assert page.status_code == 200, page.text
        return page.text.partition("<main")[2].partition("</main>")[0]

    def links(self, path, containing):
        found = map(html.unescape, re.findall(r'href="(/[^"]*)"', self.read(path)))
        return [each for each in found if containing in each]
