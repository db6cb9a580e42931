"""A cycle without ROS, driven by a clock that the test owns."""

from skelarm_ros.control.cycle import Cycle
from skelarm_ros.control.health import Health
from skelarm_ros.control.inputs import Reference
from skelarm_ros.control.settings import Settings, Values
from skelarm_ros.readers import load_model
from support.models import TWO_LINK

STEP = 0.002


def make_settings(model=TWO_LINK, **parameters):
    """In a parameter's name, a double underscore stands for the dot."""
    values = Values({name.replace("__", "."): value for name, value in parameters.items()})
    return Settings.of(values, load_model(model))


class Rig:
    def __init__(self, model=TWO_LINK, backend="numpy", **parameters):
        self.now, self.publishers = 100.0, 1
        self.cycle = Cycle(make_settings(model, **parameters), backend, lambda: self.publishers)
        self.health = Health(self.cycle, self.now)
        self.joints = list(self.cycle.settings.joints)
        self.outputs, self.commands = None, []

    def state(self, q, v=(0, 0), names=None, stamp=0.0):
        states = self.cycle.states
        match = states.match(names or self.joints, len(q), len(v))
        return states.update(match, q, v, (int(stamp), round(stamp % 1 * 1e9)), self.now)

    def reference(self, q=(), v=(), a=(), names=None, scaling=None):
        inputs, point = self.cycle.inputs, Reference(q, v, a)
        places = inputs.match(
            names or self.joints, **{k: len(x) for k, x in point._asdict().items()}
        )
        if scaling is None:
            inputs.set_reference(places, point, self.now)
        else:
            inputs.set_controller_reference(places, point, scaling, self.now)

    def step(self, duration=STEP):
        """Run a cycle, then let time pass. Returns the outputs by name, or None."""
        result, command = self.cycle.step(self.now)
        parts = self.cycle.program.outputs.items()
        self.outputs = None if result is None else {name: result[part] for name, part in parts}
        if command is not None:
            self.commands.append(command)
        self.now += duration
        return self.outputs

    def run(self, duration, *feeds):
        """Call the feeds before each cycle. Returns the command that the controller holds."""
        for _ in range(round(duration / STEP)):
            for feed in feeds:
                feed()
            self.step()
        return self.commands[-1] if self.commands else None

    def findings(self):
        return "; ".join(map(str, [self.health.state(self.now), *self.health.notes(self.now)]))
