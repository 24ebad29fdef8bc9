"""Everything that learns: enhancers, the gate, models, scores and the loop that joins them."""
