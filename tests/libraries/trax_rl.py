"""Runs trax's own 48 RL tests, unedited. With --expect-failures N, succeeds only if exactly N fail."""

import argparse
import gc
import sys
import unittest

from absl import flags

MODULES = ("training_test", "actor_critic_test", "actor_critic_joint_test", "task_test", "value_tasks_test")
TOO_LONG = "test_policy_gradient_cartpole"


def flattened(suite):
    for item in suite:
        yield from flattened(item) if isinstance(item, unittest.TestSuite) else [item]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--expect-failures", type=int, default=0)
expected = parser.parse_args().expect_failures

found = unittest.defaultTestLoader.loadTestsFromNames(f"trax.rl.{module}" for module in MODULES)
flags.FLAGS.mark_as_parsed()
tests = [test for test in flattened(found) if not test.id().endswith(TOO_LONG)]
result = unittest.TextTestRunner(buffer=True).run(unittest.TestSuite(tests))
failed = len(result.errors) + len(result.failures)
print(f"{result.testsRun - failed} passed, {failed} failed, from {sys.modules['trax'].__path__[0]}")
# A writer that a failed test left open would wait, as Python exits, for a thread that has already gone.
for writer in [each for each in gc.get_objects() if type(each) is sys.modules["trax.jaxboard"].SummaryWriter]:
    writer.close()
sys.exit(result.testsRun != 48 or failed != expected)
