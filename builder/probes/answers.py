"""A generated answer, with any thinking that the server left in it set apart."""

import re

from msgspec import Struct

from builder.client.replies import Choice, Message, Reply, ToolCall, Usage

# The marks with which each family begins and ends its thinking.
_BEGIN = (
    r"<(?:\w+:)?think>|\[THINK\]|◁think▷|<\|START_THINKING\|>|<\|channel\|?>(?:analysis|thought)"
)
_END = (
    r"</(?:\w+:)?think>|\[/THINK\]|◁/think▷|<\|END_THINKING\|>|<channel\|>"
    r"|<\|channel\|>final<\|message\|>|assistantfinal"
)


class Answer(Struct, frozen=True):
    content: str
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    is_cut: bool = False  # it used all the tokens that it was given
    tokens: int | None = None
    prompt_tokens: int | None = None

    @property
    def thinking_mark(self) -> str | None:
        """A mark of thinking in the content. A template may have written the first one itself."""
        found = re.search(f"{_BEGIN}|{_END}", self.content)
        return found[0] if found else None

    @property
    def has_thought(self) -> bool:
        return bool(self.reasoning.strip() or self.thinking_mark)

    @property
    def text(self) -> str:
        """What follows the thinking."""
        rest = re.split(_END, self.content)[-1]
        return re.split(_BEGIN, rest)[0].strip()

    @property
    def is_still_thinking(self) -> bool:
        return self.is_cut and self.has_thought and not (self.text or self.calls)


def answer_in(*replies: Reply) -> Answer:
    """The answer in a whole reply, or in the events of a stream."""
    choices: list[Choice] = [reply.choices[0] for reply in replies if reply.choices]
    said = [each.delta or each.message or Message(each.text) for each in choices]
    usage = replies[-1].usage or Usage()
    return Answer(
        content="".join(each.content or "" for each in said),
        reasoning="".join(each.reasoning_content or each.reasoning or "" for each in said),
        calls=tuple(call for each in said for call in each.tool_calls or ()),
        is_cut=any(each.finish_reason == "length" for each in choices),
        tokens=usage.completion_tokens,
        prompt_tokens=usage.prompt_tokens,
    )
