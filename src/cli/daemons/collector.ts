// The garbage collector's settings for a root service. Its slowest answers all come during a full collection.
import { getHeapStatistics, setFlagsFromString } from "node:v8";

const HEAP_GROWTH = { bytes: 150_000_000, leastPercent: 40, mostPercent: 300 };

/** Left alone, the heap grows to four times what it holds between two collections. That saves time while it is small. */
function holdHeapOnceLarge(): void {
  const { bytes, leastPercent, mostPercent } = HEAP_GROWTH;
  const timer = setInterval(() => {
    const percent = Math.max(leastPercent, Math.round((100 * bytes) / getHeapStatistics().used_heap_size));
    if (percent < mostPercent) setFlagsFromString(`--heap-growing-percent=${percent}`);
    if (percent === leastPercent) clearInterval(timer);
  }, 500).unref();
}

export function tuneCollector(): void {
  holdHeapOnceLarge();
  // V8 takes what a start or a burst makes to be lasting, and from then on puts all that the same code makes straight
  // into the old heap. That can double the number of full collections.
  setFlagsFromString("--no-allocation-site-pretenuring");
}
