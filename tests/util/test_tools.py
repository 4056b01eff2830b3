import asyncio

import pytest

from tthe.util.tools import Tool, ToolError


def look(schema: str, limit: int = 3) -> list[str]:
    """Looks."""
    return [schema] * (6 // limit)


def test_a_function_describes_itself():
    tool = Tool.of(look, schema={"enum": ["a"]})
    assert (tool.name, tool.description) == ("look", "Looks.")
    assert tool.schema["properties"]["schema"] == {"type": "string", "enum": ["a"]}
    assert Tool.of(look).schema["properties"]["schema"] == {"type": "string"}


def test_two_spellings_of_a_call_are_one():
    tool = Tool.of(look)
    spellings = [(["a", 6], {}), (["a"], {"limit": 6}), ([], {"limit": 6, "schema": "a"})]
    assert {repr(tool.bind(*spelling)) for spelling in spellings} == {"{'schema': 'a', 'limit': 6}"}


@pytest.mark.parametrize(
    ("positional", "named"),
    [
        ([], {}),
        (["a", 1, 2], {}),
        (["a"], {"schema": "b"}),
        (["a"], {"other": 1}),
        (["a", "x"], {}),
    ],
)
def test_wrong_arguments_go_back_to_the_caller(positional, named):
    tool = Tool.of(look)
    with pytest.raises(ToolError, match="look: "):
        tool.call(tool.bind(positional, named))


def test_a_failure_inside_is_a_value():
    assert Tool.of(look).call({"schema": "a", "limit": 0})["error"].startswith("ZeroDivisionError")


def test_async_tools_give_their_result_and_share_a_loop_even_inside_another():
    async def where() -> int:
        await asyncio.sleep(0)
        return id(asyncio.get_running_loop())

    async def notebook():
        return Tool.of(where).call({})

    assert isinstance(first := Tool.of(where).call({}), int)
    assert asyncio.run(notebook()) == first
