"""Record the data of notebooks/stuck_step.ipynb: a real step that waits on an empty queue until it times out.

Run: python scripts/examples/stuck_step.py [FOLDER]
"""

import os
import subprocess
import sys
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "notebooks" / "data"

_PROGRAM = """
import sys
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
with tf.name_scope("images"):
    image_queue = tf.queue.FIFOQueue(4, tf.float32, shapes=[(32, 64)], name="queue")
    images = image_queue.dequeue(name="dequeue")
with tf.name_scope("labels"):
    label_queue = tf.queue.FIFOQueue(4, tf.int32, shapes=[(32,)], name="queue")
    labels = tf.one_hot(label_queue.dequeue(name="dequeue"), 10, name="one_hot")
with tf.name_scope("hidden"):
    hidden = tf.nn.relu(tf.matmul(images, tf.Variable(tf.ones((64, 16)), name="kernel")))
with tf.name_scope("output"):
    logits = tf.matmul(hidden, tf.Variable(tf.ones((16, 10)), name="kernel"), name="logits")
with tf.name_scope("loss"):
    loss = tf.reduce_mean(tf.square(tf.subtract(logits, labels, name="error")), name="mean")
with tf.name_scope("metrics"):
    hits = tf.reduce_sum(tf.multiply(tf.nn.softmax(logits), labels), name="hits")
fill_images = image_queue.enqueue(tf.ones((32, 64)))  # nothing fills the labels
start = tf.global_variables_initializer()
tf.io.write_graph(tf.get_default_graph(), sys.argv[1], "stuck_step.graph.pbtxt")

with tf.Session() as session:
    session.run([start, fill_images])
    try:
        session.run([loss, hits], options=tf.RunOptions(timeout_in_ms=3000))
    except tf.errors.DeadlineExceededError:
        sys.exit(0)
sys.exit("The step did not time out.")
"""


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else DATA
    logging = {"TF_CPP_VMODULE": "executor=1,propagator_state=1,simple_propagator_state=1", "TF_CPP_MIN_LOG_LEVEL": "0"}
    command = [sys.executable, "-c", _PROGRAM, str(folder)]
    done = subprocess.run(command, env={**os.environ, **logging}, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    # What comes before the first node is about this machine, not about the step.
    lines = done.stderr.splitlines(keepends=True)
    first = next(at for at, line in enumerate(lines) if "Process node" in line)
    (folder / "stuck_step.log").write_text("".join(lines[first:]))


if __name__ == "__main__":
    main()
