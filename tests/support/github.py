"""GitHub's REST API for issues, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ACTIONS = "github-actions[bot]"


class GitHub:
    """`pages` has the status, headers and body for a path. `tokens` has each request's."""

    def __init__(self):
        self.pages = {}
        self.tokens = []
        self.faults = []  # answers for the next requests, whatever they ask
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def add_issue(self, title, body, day="2025-07-01", repository="o/r"):
        """Gives the issue's address, and the list that holds its comments."""
        path = f"/repos/{repository}/issues/1"
        issue = {
            "title": title,
            "body": body,
            "user": {"login": "reporter"},
            "created_at": f"{day}T05:06:07Z",
            "comments_url": f"{self.root}{path}/comments",
        }
        comments = []
        self.pages[path] = (200, {}, issue)
        self.pages[f"{path}/comments?per_page=100"] = (200, {}, comments)
        return f"{self.root}/{repository}/issues/1", comments


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        github = self.server.github
        page = github.pages.get(self.path, (404, {}, {}))
        self._answer(*(github.faults.pop(0) if github.faults else page))

    def do_POST(self):
        _, _, comments = self.server.github.pages[f"{self.path}?per_page=100"]
        comments.append({"id": len(comments) + 1, "user": {"login": ACTIONS}, **self._sent()})
        self._answer(201, {}, comments[-1])

    def do_PATCH(self):
        issues, _, number = self.path.partition("/comments/")
        _, _, comments = self.server.github.pages[f"{issues}/1/comments?per_page=100"]
        comments[int(number) - 1] |= self._sent()
        self._answer(200, {}, comments[int(number) - 1])

    def _sent(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def _answer(self, status, headers, body):
        self.server.github.tokens.append(self.headers["Authorization"])
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
