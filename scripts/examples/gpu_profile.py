"""Write notebooks/data/gpu_profile.pb.gz, a tfprof profile of a TensorFlow 1 style CNN.

The graph, FLOPs, stacks and memory are real, from a CPU. The GPU lines are CONSTRUCTED: each op's
launch and kernel times come from its FLOPs by the formula below.

Run: python -m scripts.examples.gpu_profile
"""

from __future__ import annotations

import gzip
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.profiler import tfprof_log_pb2
from tensorflow.python.profiler import tfprof_logger

from .saving import ROOT, portable_path

v1 = tf.compat.v1
BATCH, STEPS = 32, 3
GPU, STREAM = "/job:localhost/replica:0/task:0/device:GPU:0", "/device:GPU:0/stream:all"
LAUNCH_US, FLOPS_PER_US = 12, 400_000


def convolution(x: Any, filters: int, name: str) -> Any:
    with v1.variable_scope(name):
        kernel = v1.get_variable("kernel", (3, 3, x.shape[-1], filters))
        return tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(x, kernel, 1, "SAME")), 2, 2, "VALID")


def dense(x: Any, units: int, name: str) -> Any:
    with v1.variable_scope(name):
        return x @ v1.get_variable("kernel", (x.shape[-1], units)) + v1.get_variable("bias", (units,))


def network(images: Any) -> Any:
    x = convolution(images, 16, "conv1")
    x = convolution(x, 32, "conv2")
    x = tf.nn.relu(dense(tf.reshape(x, (BATCH, -1)), 64, "hidden"))
    return dense(x, 10, "logits")


def onto_gpu(step: Any, flops: dict[str, int], start_us: int) -> Any:
    records = sorted(
        (each for line in step.step_stats.dev_stats for each in line.node_stats), key=lambda each: each.all_start_micros
    )
    moved = v1.RunMetadata()
    host, stream = (moved.step_stats.dev_stats.add(device=name) for name in (GPU, STREAM))
    free_us = start_us
    for number, record in enumerate(records):
        launch = host.node_stats.add()
        launch.CopyFrom(record)
        launch.all_start_micros, launch.op_end_rel_micros, launch.thread_id = (
            start_us + number * LAUNCH_US,
            LAUNCH_US - 2,
            0,
        )
        for memory in launch.memory:
            memory.allocator_name = "GPU_0_bfc"
            del memory.allocation_records[:]
        if record.node_name in flops:
            begin_us, length_us = (
                max(free_us, launch.all_start_micros + LAUNCH_US),
                2 + flops[record.node_name] // FLOPS_PER_US,
            )
            stream.node_stats.add(node_name=record.node_name, all_start_micros=begin_us, op_end_rel_micros=length_us)
            free_us = begin_us + length_us
    return moved


def main() -> None:
    v1.disable_eager_execution()
    images = v1.placeholder(tf.float32, (BATCH, 28, 28, 1), "images")
    with v1.variable_scope("model"):
        logits = network(images)
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(np.arange(BATCH) % 10, logits), name="loss")
    train = v1.train.AdamOptimizer().minimize(loss)
    config = v1.ConfigProto(graph_options={"rewrite_options": {"disable_meta_optimizer": True}})
    with v1.Session(config=config) as session:
        session.run(v1.global_variables_initializer())
        profiler = v1.profiler.Profiler(session.graph)
        flops = {
            each.name: each.float_ops
            for each in tfprof_logger.merge_default_with_oplog(session.graph).log_entries
            if each.float_ops
        }
        for number in range(STEPS):
            step = v1.RunMetadata()
            session.run(
                train, {images: np.ones(images.shape)}, v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE), step
            )
            profiler.add_step(number, onto_gpu(step, flops, 1 + 4000 * number))
        saved = tfprof_log_pb2.ProfileProto.FromString(profiler.serialize_to_string())
    saved.id_to_string.update(
        {key: portable_path(text) for key, text in saved.id_to_string.items() if text.startswith("/")}
    )
    (ROOT / "notebooks/data/gpu_profile.pb.gz").write_bytes(gzip.compress(saved.SerializeToString(), mtime=0))


if __name__ == "__main__":
    main()
