"""Write the kernel machine fixtures. Run it with the first release of fdgui, never a later one."""

import json
from pathlib import Path

import fdgui

FAMILY = {"kind": "kernel_machine", "kernel": "laplace", "bandwidth": 0.05}
PRINCIPLES = [{"kind": "erm"}, {"kind": "bayes", "models": "own", "prior_width": 1, "noise": 0.3}]

if __name__ == "__main__":
    directory = Path(__file__).parent
    learners = [{"family": FAMILY, "principle": principle} for principle in PRINCIPLES]
    scene = fdgui.experiment(data={"kind": "curve", "n": 1100}, learners=learners)
    fdgui.save(fdgui.Document(scenes=(scene,)), directory / "kernel_machine.toml")
    result = fdgui.fit(scene)
    predictions = [fit.predict(result.sample.x[:8]).tolist() for fit in result.learners]
    (directory / "kernel_machine.json").write_text(json.dumps(predictions) + "\n")
