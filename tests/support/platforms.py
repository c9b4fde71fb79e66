"""Posts dressed as each platform's records, and read back."""

import html
import json
from datetime import datetime

import numpy as np

from byline.posts.decoder import Decoder
from byline.posts.fields import USUAL
from byline.posts.reader import Reader

NOON = "2021-03-04T12:00:05Z"


def _escaped(text):
    return html.escape(text, quote=False)


def tweet_v1(author="7", text="hi", id="1", time=NOON, **more):
    created = datetime.fromisoformat(time).strftime("%a %b %d %H:%M:%S +0000 %Y")
    user = {"id": 1, "id_str": author, "screen_name": f"@{author}", "description": "not a post"}
    return {"created_at": created, "id_str": id, "text": _escaped(text), "user": user} | more


def tweet_v2(author="7", text="hi", id="1", time=NOON, **more):
    return {"id": id, "text": _escaped(text), "author_id": author, "created_at": time} | more


def flattened(author="7", *post, **more):
    return tweet_v2(author, *post, **more) | {"author": {"id": author, "username": "ann"}}


def stream_event(*post, **more):
    context = {"tweets": [tweet_v2("other", "only context", "99")]}
    return {"data": tweet_v2(*post, **more), "includes": context, "matching_rules": []}


def page(*tweets):
    return {"data": list(tweets), "meta": {"result_count": len(tweets)}}


def event(author="7", text="hi", id="1", time=NOON, **commit):
    record = {"$type": "app.bsky.feed.post", "text": text, "createdAt": time}
    made = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": id, "record": record}
    seen = int(datetime.fromisoformat(time).timestamp() * 1e6) + 5
    return {"did": author, "time_us": seen, "kind": "commit", "commit": made | commit}


def status(author="7@a.example", text="hi", id="1", time=NOON, **more):
    account = {"id": "5", "acct": author, "url": "https://home.example/@someone"}
    content = f"<p>{html.escape(text)}</p>"
    fields = {"visibility": "public", "spoiler_text": "", "reblog": None, "text": None}
    return {"id": id, "created_at": time, "account": account, "content": content} | fields | more


def comment(author="7", text="hi", id="1", time=NOON, **more):
    created = int(datetime.fromisoformat(time).timestamp())
    return {"author": author, "body": _escaped(text), "id": id, "created_utc": created} | more


def submission(*post, **more):
    fields = comment(*post)
    return {"title": fields.pop("body"), "selftext": "", "author_id": "t2_x"} | fields | more


def plain(author="7", text="hi", id="1", time=NOON):
    return {"author": author, "text": text, "id": id, "time": time}


FORMS = plain, tweet_v1, tweet_v2, flattened, stream_event, event, status, comment, submission


def write_export(folder, parts, author="7", opening="window.YTD.tweets.part{} = "):
    """`parts` gives the posts of each file, by its name."""
    folder.mkdir(parents=True, exist_ok=True)
    account = json.dumps([{"account": {"accountId": author, "username": "ann"}}], indent=2)
    (folder / "account.js").write_text(f"window.YTD.account.part0 = {account}")
    for number, (name, posts) in enumerate(parts.items()):
        tweets = [tweet_v1(author, *post) for post in posts]
        for tweet in tweets:
            tweet["full_text"] = tweet.pop("text")
            del tweet["user"]
        items = json.dumps([{"tweet": tweet} for tweet in tweets], indent=2)
        (folder / name).write_text(opening.format(number) + items)
    return folder


def as_bytes(records):
    return [each if isinstance(each, bytes) else json.dumps(each).encode() for each in records]


def decode(*records, fields=USUAL):
    return Decoder(fields).decode(as_bytes(records), np.arange(len(records)))


def read(*paths, fields=USUAL):
    reader = Reader(paths, fields)
    return [post for batch in reader for post in batch.records], reader
