"""Each platform's records, and any others by the names of their fields."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import byline
from byline.posts.batch import Post
from byline.posts.fields import Fields
from byline.posts.nesting import Splitter
from tests.support import platforms
from tests.support.platforms import (
    FORMS,
    NOON,
    comment,
    decode,
    event,
    page,
    plain,
    status,
    stream_event,
    submission,
    tweet_v1,
    tweet_v2,
)

texts = st.text().map(lambda text: f"a{text}z") | st.just("R&D <b> &amp;lt; &copy;")
scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)
values = st.recursive(
    scalars | st.text('a"\\[]{},\né', max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)
records = st.sampled_from([form() for form in FORMS] + [page(tweet_v2()), {"limit": {"track": 1}}])
keys = st.sampled_from(sorted({key for form in FORMS for key in form()}))
mangled = st.builds(
    lambda one, other, changes, dropped: {
        key: value for key, value in (one | other | changes).items() if key not in dropped
    },
    records,
    records | st.just({}),
    st.dictionaries(keys, values, max_size=2),
    st.sets(keys, max_size=2),
)


def text_of(record, **options):
    (post,) = decode(record, **options).posts.records
    return post.text


@pytest.mark.parametrize("form", FORMS)
@given(texts)
def test_every_format_gives_back_the_post_that_went_in(form, text):
    text = "".join(filter(str.isprintable, text)) if form is status else text
    decoded = decode(form("ann@a.example", text, "12"))
    assert decoded.posts.records == [Post("ann@a.example", text, "12", NOON)]


@pytest.mark.parametrize("fields", [Fields(), Fields("user.id_str"), Fields(text="body", id="")])
@given(st.lists(mangled, max_size=6))
def test_any_record_is_accounted_for_and_reads_the_same_whatever_came_before(fields, some):
    together, alone = decode(*some, fields=fields), [decode(r, fields=fields) for r in some]
    assert all(len(each.posts) + each.skipped + len(each.bad) for each in alone)
    assert together.posts.records == [post for each in alone for post in each.posts.records]
    assert together.rows.tolist() == [row for row, each in enumerate(alone) for _ in each.rows]
    assert together.bad == [(row, bad.cause) for row, each in enumerate(alone) for bad in each.bad]
    assert together.skipped == sum(each.skipped for each in alone)


@pytest.mark.parametrize("form", FORMS)
def test_the_cause_of_a_bad_record_never_quotes_it(form):
    for key in form():
        for wrong in ("secret", ["secret"], {"secret": "secret"}):
            decoded = decode(form("secret@secret", "secret") | {key: wrong})
            assert len(decoded.posts) + decoded.skipped + len(decoded.bad) == 1
            assert "secret" not in str(decoded.bad)


@pytest.mark.parametrize(
    "record",
    [
        tweet_v1(text="cut …", extended_tweet={"full_text": "all of it"}, full_text="cut …"),
        tweet_v1(text="cut …", full_text="all of it"),
        tweet_v1(text="all of it", extended_tweet=None, retweeted_status=None),
        tweet_v1(text="all of it", quoted_status=tweet_v1("8", "their words")),
        tweet_v2(text="cut …", note_tweet={"text": "all of it"}),
        tweet_v2(text="cut …", note_post={"text": "all of it"}),
        tweet_v2(text="all of it", referenced_tweets=[{"type": "quoted", "id": "2"}]),
        stream_event(text="cut …", note_tweet={"text": "all of it"}),
        {"statuses": [tweet_v1(text="all of it")], "search_metadata": {}},
    ],
)
def test_the_full_text_is_scored(record):
    assert text_of(record) == "all of it"


def test_only_twitter_and_reddit_are_unescaped_and_only_once():
    sent = "R&amp;D &amp;lt;3 &gt; &copy; &#65;"
    for record in (tweet_v1() | {"text": sent}, tweet_v2() | {"text": sent}, comment(body=sent)):
        assert text_of(record) == "R&D &lt;3 > &copy; &#65;"
    assert text_of(plain(text=sent)) == text_of(event(text=sent)) == sent


@pytest.mark.parametrize(
    "record",
    [
        tweet_v1(retweeted_status=tweet_v1("8")),
        tweet_v2(referenced_tweets=[{"type": "retweeted", "id": "2"}]),
        tweet_v2(referenced_posts=[{"type": "retweeted", "id": "2"}]),
        tweet_v2(text="RT @bo: when no references were asked for"),
        {"delete": {"status": {"id_str": "1", "user_id_str": "7"}}},
        {"disconnect": {"code": 4}},
        {"meta": {"result_count": 0}, "__twarc": {}},
        {"errors": [{"title": "operational-disconnect"}]},
        page(),
        [],
        event(operation="delete", record=None),
        event(operation="update"),
        event(collection="app.bsky.feed.like"),
        event(collection="com.example.note", record={"text": 5, "createdAt": []}),
        {"did": "7", "time_us": 1, "kind": "identity", "identity": {}},
        status(reblog=status()),
        status(visibility="private"),
        status(visibility="direct"),
        status(visibility="whatever comes next"),
        comment("[deleted]"),
        comment(text="[removed]"),
        submission(selftext="[deleted]"),
        {"title": "an old one, with no author", "selftext": ""},
    ],
)
def test_what_is_not_an_authors_own_public_words_is_skipped(record):
    posts, _, skipped, bad = decode(record)
    assert (len(posts), skipped, bad) == (0, 1, [])


def test_each_item_of_a_page_or_an_array_is_a_record():
    tweets = page(tweet_v2("a"), tweet_v2(text="RT @a: hi"), tweet_v2("b"))
    posts, rows, skipped, bad = decode(plain("c"), tweets, [status(), 5, status(reblog={})])
    assert [post.author for post in posts.records] == ["c", "a", "b", "7@a.example"]
    assert (rows.tolist(), skipped, [each.row for each in bad]) == ([0, 1, 1, 2], 2, [2])


def test_a_bad_item_does_not_cost_its_page():
    posts, _, _, bad = decode(page(tweet_v2("a"), {"id": "2", "text": "hi"}, tweet_v2("b")))
    assert ([post.author for post in posts.records], len(bad)) == (["a", "b"], 1)


def test_half_an_emoji_is_no_reason_to_lose_a_post():
    assert text_of(tweet_v1(text="😀 \\ud83d \ud83d", place="\ude00")) == "😀 \\ud83d \ufffd"


def test_a_name_that_is_not_utf8_is_passed_over_first_or_later():
    record = json.dumps(tweet_v1(x=1)).encode().replace(b'"x"', b'"\xff"')
    assert len(decode(record, record).posts) == 2


def test_jetstreams_newer_messages_are_read():
    flat = {"did": "7", "time": NOON, **event()["commit"]}
    assert text_of({"$type": "message", "payload": flat}) == "hi"


def test_posts_of_one_array_with_no_ids_round_apart():
    assert len(set(decode([plain(id="")] * 3, plain(id="")).posts.seeds)) == 4


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (page({"id": "1", "text": "hi"}), "nor X's `author_id`"),
        ({"tweet": {"full_text": "hi"}}, "give the export's folder or zip"),
        ({"user": {"id_str": "7"}}, "neither `full_text` nor `text`"),
        ({"who": "ann", "said": "hi"}, "no known format.*--author-field"),
        (comment(created_utc=1e300), "not a time"),
    ],
)
def test_a_record_that_is_nearly_right_says_what_it_lacks(record, cause):
    assert re.search(cause, decode(record).bad[0].cause)


def test_a_plain_post_stays_plain_whatever_else_it_has():
    extras = [form("other") for form in FORMS]
    posts = decode(*(each for extra in extras for each in (extra, extra | plain("ann")))).posts
    assert [post.author for post in posts.records[1::2]] == ["ann"] * len(FORMS)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('<p><a href="/tags/rust" rel="tag">#<span>rust</span></a></p><p>two</p>', "#rust two"),
        ("<p>a<br>b<br />c</p><ul><li>d</li><li>e</li></ul><h1>f</h1>g", "a b c d e f g"),
        ("<p>un<em>break</em>able &lt;p&gt; it&#39;s &amp;amp;</p>", "unbreakable <p> it's &amp;"),
        (
            '<a title="1 > 0"><span>https://</span><span>a.example/b</span></a>',
            "https://a.example/b",
        ),
        ('<p class="quote-inline">RE: <a href="x"><span>y</span></a></p><p>mine</p>', "mine"),
        ("1 < 2 > 0", "1 < 2 > 0"),
    ],
)
def test_mastodons_html_reads_as_it_shows(content, words):
    assert text_of(status(content=content)).split() == words.split()


def test_a_status_is_the_same_from_its_own_server_and_from_another():
    shared = {"uri": "https://home.example/users/ann/statuses/42", "spoiler_text": "food"}
    here, there = status("ann", id="42", **shared), status("ann@home.example", id="9", **shared)
    assert (
        decode(here, there).posts.records == [Post("ann@home.example", "food\nhi", "42", NOON)] * 2
    )


def test_a_submission_is_its_title_and_then_its_text():
    assert (
        text_of(submission("7", "Title", selftext="more", created_utc="1614859205"))
        == "Title\nmore"
    )


@pytest.mark.parametrize("claimed", ["2999-01-01T00:00:00Z", "yesterday", ""])
def test_a_time_that_a_bluesky_client_made_up_gives_way_to_the_servers(claimed):
    (post,) = decode(event(record={"text": "", "createdAt": claimed})).posts.records
    assert post.time == "2021-03-04T12:00:05.000005Z"


@pytest.mark.parametrize(
    ("fields", "record", "post"),
    [
        (
            Fields("who", "said"),
            {"who": 10**20, "said": "hi", "id": 3},
            Post(str(10**20), "hi", "3"),
        ),
        (Fields("user.name"), {"user": {"name": "ann"}, "text": "&amp;"}, Post("ann", "&amp;")),
        (Fields("user.name"), {"user.name": "ann", "text": "hi"}, Post("ann", "hi")),
        (
            Fields("data.0", "data.1", time="at"),
            {"data": ["a", "b"], "at": 1.5},
            Post("a", "b", "", "1.5"),
        ),
        (Fields(id=""), plain(), Post("7", "hi", "", NOON)),
        (Fields("id", "author"), plain(), Post("1", "7", "1", NOON)),
        (Fields("who", "said", "n"), plain(), Post("7", "hi", "1", NOON)),
        (Fields(id="n"), plain(), Post("7", "hi", "1", NOON)),
        (Fields("user.screen_name"), tweet_v1(full_text="&amp;"), Post("@7", "&", "1", NOON)),
        (
            Fields(time="at"),
            plain(text="&amp;") | {"author_id": "x", "body": "x", "at": 1},
            Post("7", "&amp;", "1", "1"),
        ),
        (Fields("who"), {"who": "ann", "text": "hi", "data": []}, Post("ann", "hi")),
        (Fields(text="content"), status(), Post("7@a.example", "hi", "1", NOON)),
        (
            Fields("author.username", id=""),
            page(platforms.flattened()),
            Post("ann", "hi", "", NOON),
        ),
        (Fields("subreddit"), comment(subreddit="cats"), Post("cats", "hi", "1", NOON)),
    ],
)
def test_named_fields(fields, record, post):
    assert decode(record, fields=fields).posts.records == [post]


def test_named_fields_leave_retweets_and_notices_skipped_and_a_wrong_name_bad():
    given = tweet_v1(retweeted_status={}), {"limit": {}}, tweet_v1()
    assert decode(*given, fields=Fields("user.screen_name"))[2:] == (2, [])
    assert decode(*given, fields=Fields("user.nme"))[2:] == (
        2,
        [(2, "the record has no `user.nme`")],
    )


@given(st.lists(values, max_size=5), st.sampled_from([None, 0, 2]), st.integers(1, 9))
def test_an_array_is_split_as_the_standard_parser_would_in_any_pieces(items, indent, size):
    data, splitter = json.dumps(items, indent=indent, ensure_ascii=False).encode(), Splitter()
    found = [each for at in range(0, len(data), size) for each in splitter.split(data[at:][:size])]
    assert (list(map(json.loads, found)), splitter.is_at_rest) == (items, True)


def test_python_takes_platforms_records_and_names_of_fields(model, stream, tmp_path):
    def updates(posts):
        return byline.Labeller(model).update(posts)

    some, path = stream[:200], tmp_path / "posts.jsonl"
    expected = updates(some)
    assert updates(platforms.flattened(**post) for post in some) == expected
    assert updates([tweet_v1(**post) for post in some] + [{"limit": {}}]) == expected
    path.write_text("\n".join(json.dumps({"in": post}) for post in some))
    names = {f"{name}_field": f"in.{name}" for name in some[0]}
    assert updates(byline.read_posts(path, **names)) == expected
