- edited: |
    map_name = str(pb.book.example("office.map"))
    weights = "2, -0.5, 0, 0.5"
    softness = 1 / 2
    choices = 25
    strolls = 0
  injected: {risk: 1}
- injected: {weights: "0, 0, 0, 0, 0", choices: 1, confidence: 0, strolls: 0, risk: 0}
