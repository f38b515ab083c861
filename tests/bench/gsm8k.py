"""GSM8K's test questions, and a server that answers them as three recorded models did."""

import json
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal, InvalidOperation
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

SOURCE = Path(os.environ["SUBSTRATE_SHARED"], "data", "gsm8k", "example_model_solutions.jsonl")
MODELS = ["175b_verification", "6b_verification", "175b_finetuning"]
BYTES_PER_TOKEN = 4
# The shortest review that llm-council can read. A real model would write far more.
RANKING = '```json\n{"ranking": ["Response A", "Response B", "Response C"], "scores": {}}\n```'

Json = dict[str, Any]


def questions() -> list[Json]:
    return [json.loads(line) for line in SOURCE.read_text().splitlines()]


def recorded_number(solution: str) -> Decimal | None:
    """What its last line says. It shares no code with Substrate's reading of a conclusion."""
    try:
        return Decimal(solution.rpartition("\nA: ")[2].replace(",", ""))
    except InvalidOperation:
        return None


def has_majority(question: Json) -> bool:
    numbers = Counter(recorded_number(question[model]["solution"]) for model in MODELS)
    return any(count >= 2 for number, count in numbers.items() if number is not None)


class RecordedModels(ThreadingHTTPServer):
    """Speaks Chat Completions. A judge or a chairman repeats its own recorded answer."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.questions = questions()
        self.delay = 0.0
        self.counts: Counter[str] = Counter()
        self.lock = threading.Lock()

    def answer(self, request: Json) -> tuple[str, Json]:
        prompt = "\n".join(map(text_of, request["messages"]))
        question = next(it for it in self.questions if it["question"].strip() in prompt)
        solution = question[request["model"].rpartition("/")[2]]["solution"]
        is_review = "You are evaluating different responses" in prompt
        text = RANKING if is_review else re.sub(r"(?m)^A: ", "ANSWER: ", solution)
        read, written = (len(it.encode()) // BYTES_PER_TOKEN for it in (prompt, text))
        with self.lock:
            self.counts.update(calls=1, tokens=read + written)
        time.sleep(self.delay)
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        return text, usage


def text_of(message: Json) -> str:
    content = message["content"]
    return content if isinstance(content, str) else "".join(it["text"] for it in content)


class Handler(BaseHTTPRequestHandler):
    server: RecordedModels

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        text, usage = self.server.answer(request)
        is_stream = request.get("stream")
        choice = {"delta" if is_stream else "message": {"content": text}, "finish_reason": "stop"}
        body = json.dumps({"choices": [choice], "usage": usage})
        sent = (f"data: {body}\n\ndata: [DONE]\n\n" if is_stream else body).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
        self.send_header("content-length", str(len(sent)))
        self.end_headers()
        self.wfile.write(sent)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextmanager
def recorded_models() -> Iterator[RecordedModels]:
    with RecordedModels() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
