"""A frame with text and gaps, a callback, and a model file that the command line reads too."""

import numpy as np
import pandas as pd

import schuss

random = np.random.default_rng(0)
people = pd.DataFrame(
    {
        "income": random.lognormal(10, 0.5, 2000),
        "plan": random.choice(np.array(["basic", "family", None]), 2000),
    }
)
left = np.where((people.income < 20_000) & (people.plan != "family"), "left", "stayed")

model = schuss.MLPClassifier(random_state=0)
model.fit(people[:1500], left[:1500], callbacks=lambda epoch: epoch.loss < 0.1)
print(pd.DataFrame(model.history_).tail(3))

model.save("churn.safetensors")  # schuss predict churn.safetensors people.csv
print(f"accuracy {schuss.load('churn.safetensors').score(people[1500:], left[1500:]):.3f}")
