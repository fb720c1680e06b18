"""One page view of an ad server: score, show, click. The daemon serves ../ads.yaml.

usage: ad_server.py [ADDRESS]
"""

import sys
import uuid

import clickd

VISITOR = {"user": "u-1842", "interests": ["cycling", "coffee"]}
ADS = [{"ad": 101, "price": 24.5}, {"ad": 102, "price": 899.0}, {"ad": 103, "price": 3.2}]
BIDS = [0.40, 0.55, 0.30]  # what each advertiser pays for a click


def page_view(client: clickd.Client) -> None:
    # Score. A real auction would allow milliseconds, and fall back on a ranking of its own.
    scores = client.predict(ADS, context=VISITOR, timeout=5).scores
    for ad, score in zip(ADS, scores, strict=True):
        print(f"ad {ad['ad']} scores {score:.9g}")

    # Show the ad that earns most, and report it with the features that it was scored by.
    winner = ADS[int((scores * BIDS).argmax())]
    impression = uuid.uuid4().hex
    client.send_impressions([winner], [impression], context=VISITOR)
    print(f"ad {winner['ad']} shown")

    # The ad's link carries the impression's id. Without a click, it is learned as a negative.
    client.send_clicks(impression)
    print(f"ad {winner['ad']} clicked")


if __name__ == "__main__":
    try:
        with clickd.Client(*sys.argv[1:2], model="ads") as connection:
            page_view(connection)
    except clickd.ClickdError as error:
        sys.exit(f"{error.code}: {error}")
