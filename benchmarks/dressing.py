"""Posts as platforms' records of their real size: with the many fields that byline passes over."""

from tests.support import platforms


def _filler(prefix, count):
    """Flags, counts, colours and links, in about the mix of a real record."""
    link = "https://images.example/profile_images/1234567890123456789/abcdEFGH_normal.jpg"
    values = False, None, 1234, "C0DEED", link, True, 1344795471831699457, "Washington, DC"
    return {f"{prefix}_field_{n:02}": values[n % len(values)] for n in range(count)}


def tweet_v1(**post):
    """About 5 KB: a quote, so with two users, as is the mean of a stream."""

    def full(tweet):
        tweet["user"] |= _filler("profile", 36)
        mention = _filler("mention", 4) | {"indices": [0, 12]}
        return tweet | _filler("status", 18) | {"entities": {"urls": [], "mentions": [mention]}}

    return full(platforms.tweet_v1(**post)) | {"quoted_status": full(platforms.tweet_v1())}


def stream_event(**post):
    event = platforms.stream_event(**post, **_filler("tweet", 20))
    event["includes"]["users"] = [_filler("user", 20)] * 2
    return event


def event(**post):
    return platforms.event(**post, rev="3mpt2as5cumzs", cid="b" * 59)


def status(**post):
    record = platforms.status(**post, **_filler("status", 22))
    record["account"] |= _filler("account", 30)
    return record


def comment(**post):
    return platforms.comment(**post, **_filler("comment", 36))
