"""conformance_server.py PORT: serves, on the official SDK, most of what the conformance suite asks for."""

import asyncio
import sys
from typing import Annotated

import mcp_types as types
from mcp.server.mcpserver import Audio, Context, Elicit, Image, MCPServer, Resolve, Sample, UserMessage
from pydantic import BaseModel

server = MCPServer("conformance", log_level="ERROR")
PICTURE = Image(data=b"\x89PNG\r\n\x1a\n", format="png").to_image_content()


class Person(BaseModel):
    name: str


class Account(BaseModel):
    username: str
    email: str


def embedded(uri: str) -> types.EmbeddedResource:
    return types.EmbeddedResource(
        resource=types.TextResourceContents(uri=uri, mime_type="text/plain", text="Hi")
    )


def ask_for_name(context: Context, key: str, state: str | None) -> str | types.InputRequiredResult:
    if key in (context.input_responses or {}):
        return "state-ok" if context.request_state else "Hello!"
    form = types.ElicitRequestFormParams(message="Who are you?", requested_schema=Person.model_json_schema())
    return types.InputRequiredResult(
        input_requests={key: types.ElicitRequest(params=form)}, request_state=state
    )


def sample(prompt: str) -> Sample:
    message = types.SamplingMessage(role="user", content=types.TextContent(text=prompt))
    return Sample([message], max_tokens=100)


def elicit(message: str) -> Elicit[Account]:
    return Elicit(message, Account)


@server.tool(description="Returns text")
def test_simple_text() -> str:
    return "Some text."


@server.tool(description="Returns an image")
def test_image_content() -> types.CallToolResult:
    return types.CallToolResult(content=[PICTURE])


@server.tool(description="Returns audio")
def test_audio_content() -> Audio:
    return Audio(data=b"RIFF\0\0\0\0WAVE", format="wav")


@server.tool(description="Returns a resource")
def test_embedded_resource() -> types.CallToolResult:
    return types.CallToolResult(content=[embedded("test://embedded-resource")])


@server.tool(description="Returns several kinds of block")
def test_multiple_content_types() -> types.CallToolResult:
    text = types.TextContent(text="Several kinds:")
    return types.CallToolResult(content=[text, PICTURE, embedded("test://mixed-content-resource")])


@server.tool(description="Fails")
def test_error_handling() -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text="It failed.")], is_error=True)


@server.tool(description="Reports progress")
async def test_tool_with_progress(context: Context) -> str:
    for progress in (0, 50, 100):
        await context.report_progress(progress, 100)
        await asyncio.sleep(0.05)
    return "Done."


@server.tool(description="Logs")
async def test_tool_with_logging(context: Context) -> str:
    for step in ("started", "working", "finished"):
        await context.info(step)
        await asyncio.sleep(0.05)
    return "Done."


@server.tool(description="Asks the client's model")
def test_sampling(prompt: str, answer: Annotated[types.CreateMessageResult, Resolve(sample)]) -> str:
    return f"LLM response: {answer.content}"


@server.tool(description="Asks the user")
def test_elicitation(message: str, account: Annotated[Account, Resolve(elicit)]) -> str:
    return f"User response: {account}"


@server.tool(description="Needs a second round")
def test_input_required_result_elicitation(context: Context) -> str | types.InputRequiredResult:
    return ask_for_name(context, "user_name", None)


@server.tool(description="Carries state into a second round")
@server.tool("test_input_required_result_tampered_state", description="Refuses altered state")
def test_input_required_result_request_state(context: Context) -> str | types.InputRequiredResult:
    return ask_for_name(context, "confirm", "first round")


@server.resource("test://static-text", description="Text")
@server.resource("test://watched-resource", description="Text to subscribe to")
def static_text() -> str:
    return "Some text."


@server.resource("test://static-binary", description="Bytes", mime_type="image/png")
def static_binary() -> bytes:
    return b"\x89PNG"


@server.resource("test://template/{id}/data", description="A template")
def templated(id: str) -> str:
    return f"Data for {id}"


@server.prompt(description="Has no arguments")
def test_simple_prompt() -> str:
    return "A prompt."


@server.prompt(description="Has arguments")
def test_prompt_with_arguments(arg1: str, arg2: str) -> str:
    return f"A prompt with {arg1} and {arg2}."


@server.prompt(description="Has a resource")
def test_prompt_with_embedded_resource(resourceUri: str) -> list[UserMessage]:
    return [UserMessage(embedded(resourceUri))]


@server.prompt(description="Has an image")
def test_prompt_with_image() -> list[UserMessage]:
    return [UserMessage(PICTURE)]


server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
