"""A server of its own reads a till live, by the pack that every guard is tested on."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from agents import Agent, function_tool
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from hosts import blocking, chat_model, langchain_told, openai_model, openai_run, openai_told
from precept.langchain import PreceptMiddleware
from precept.openai_agents import PreceptGuard
from shop import ROOT, Shop

PACK = ROOT / "test/guards/shop"


class Till(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(503 if self.server.is_down else 200)
        self.end_headers()
        answer = self.server.credits if self.path.endswith("/credits") else {"id": "1", "total": 100}
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def till(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Till) as server:
        server.is_down, server.credits = False, []
        monkeypatch.setenv("TILL_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_nothing_runs_or_pauses_while_a_source_is_down_and_then_a_credit_counts_once(binary, tmp_path, till):
    def credit(sale: str, amount: int) -> dict:
        """Credit an amount of a sale."""
        till.credits.append({"id": f"c{len(till.credits)}", "sale": sale, "amount": amount})
        return till.credits[-1]

    def ask(amount):
        return blocking(client, credit, {"sale": "1", "amount": amount}, "credit", wait=3600)

    def ask_by_the_same_call_id():
        model = openai_model("credit", {"sale": "1", "amount": 40}, call_id="a")
        result = openai_run(PreceptGuard(client).protect(Agent("Till", model=model, tools=[function_tool(credit)])))
        assert result.interruptions == []
        return openai_told(result)[0]

    def ask_in_a_graph():
        model = chat_model("credit", {"sale": "1", "amount": 40})
        app = create_agent(model, [credit], middleware=[PreceptMiddleware(client)], checkpointer=InMemorySaver())
        return langchain_told(app.invoke({"messages": ["Help."]}, {"configurable": {"thread_id": "1"}}))[0]

    with Shop(binary, tmp_path, "--sources", PACK / "http.yaml", packs=[PACK]) as shop:
        shop.grant_all(source="till")
        with shop.client() as client, shop.erp:
            till.is_down = True
            for told in (ask(40), ask_by_the_same_call_id(), ask_in_a_graph()):
                assert told.startswith("Precept could not decide, so credit did not run: Cannot read till")
            assert till.credits == []

            till.is_down = False
            ask_by_the_same_call_id()
            assert "Only 60 is left" in ask(61)
            ask(60)
            assert [c["amount"] for c in till.credits] == [40, 60]
