"""Each question's hard and random distractors, whatever the model."""
