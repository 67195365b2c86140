"""Make up the answers of two classifiers that route a shop's support messages to 24 intents."""

from pathlib import Path

import numpy as np
import pandas as pd

TOPICS = {
    "order": ["track", "cancel", "change_address", "missing_item"],
    "refund": ["request", "status", "wrong_amount", "policy"],
    "payment": ["declined", "charged_twice", "add_card", "invoice"],
    "account": ["reset_password", "locked", "delete", "stolen"],
    "product": ["damaged", "sizing", "in_stock", "warranty"],
    "delivery": ["late", "reschedule", "pickup_point", "customs"],
}
STRAY_ANSWERS = ["", "unknown", "I am not sure.", "order_status", "The intent is refund_request"]
MESSAGES = 2400
random = np.random.default_rng(5)

intents = np.array([f"{topic}_{intent}" for topic, intents in TOPICS.items() for intent in intents])
popularity = random.gamma(2.5, size=len(intents)) + 0.5
conversation = np.sort(random.integers(0, 1500, MESSAGES))
truth = random.choice(len(intents), MESSAGES, p=popularity / popularity.sum())
channel = random.choice(["chat", "email", "voice transcript"], 1500, p=[0.55, 0.3, 0.15])[conversation]
difficulty = random.gamma(2, 0.5, 1500)[conversation] * np.where(channel == "voice transcript", 1.8, 1)


def answers(error_rate: float, stray_rate: float) -> np.ndarray:
    same_topic = truth // 4 * 4 + (truth + random.integers(1, 4, MESSAGES)) % 4
    mistake = np.where(random.random(MESSAGES) < 0.8, same_topic, random.integers(0, len(intents), MESSAGES))
    answer = intents[np.where(random.random(MESSAGES) < error_rate * difficulty, mistake, truth)]
    return np.where(random.random(MESSAGES) < stray_rate * difficulty, random.choice(STRAY_ANSWERS, MESSAGES), answer)


messages = pd.DataFrame(
    {"message_id": np.arange(MESSAGES) + 1, "conversation": conversation, "channel": channel, "intent": intents[truth]}
)
files = {
    "messages": messages,
    "keywords": messages[["message_id"]].assign(answer=answers(0.19, 0)),
    "language_model": messages[["message_id"]].assign(answer=answers(0.08, 0.015)).sample(frac=1, random_state=0),
}
for name, table in files.items():
    table.to_csv(Path(__file__).with_name(f"{name}.csv"), index=False, lineterminator="\n")
