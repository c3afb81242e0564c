"""Playing recorded answers through the proxy with the real openai SDK."""

import openai

from tests.support.upstream import completion, deltas

APP_KEY = "sk-app-0123456789abcdefghijklmnop"


def answering(answers):
    """An upstream's script: the request's `user` field says which of `answers` to give."""

    async def script(turn):
        request = turn.request.json
        text = answers[int(request.get("user", 0))]
        if request.get("stream"):
            await turn.stream(deltas(*(text[n : n + 40] for n in range(0, len(text), 40))))
        else:
            await turn.reply(completion(text))

    return script


def client(base_url):
    return openai.OpenAI(base_url=base_url, api_key=APP_KEY, max_retries=0)


def ask(sdk, messages, answer=0, stream=False, **headers):
    """Returns the call's id and the text that the app received."""
    raw = sdk.chat.completions.with_raw_response.create(
        model="test-model",
        messages=messages,
        user=str(answer),
        stream=stream,
        extra_headers=headers,
    )
    if stream:
        text = "".join(chunk.choices[0].delta.content or "" for chunk in raw.parse())
    else:
        text = raw.parse().choices[0].message.content
    return raw.headers.get("x-sidelight-call-id"), text
