import { expect, it, onTestFinished, vi } from "vitest";
import { describeProgress } from "../../src/common/reporter";
import { Meter } from "../../src/jobs/workload";
import { recorder } from "../support/files";

function meterOf(traces, expectedTokens) {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const reporter = recorder();
  const shown = () => describeProgress({ ...reporter.stages.at(-1), place: "cuda in fp16" });
  return { meter: new Meter("Scoring", traces, reporter, expectedTokens), shown };
}

it("gives the device, the rate and a time left before the first trace is done", () => {
  const { meter, shown } = meterOf(100, 120_000);
  vi.advanceTimersByTime(10_000);
  meter.addTokens(100);
  expect(shown()).toBe("Scoring: 0 of 100 traces · cuda in fp16 · 10 tokens/s · 3.3 h left");
});

it("does not take a resumed job's finished traces for speed", () => {
  const { meter, shown } = meterOf(1000);
  meter.addTraces(900);
  vi.advanceTimersByTime(60_000);
  meter.addTokens(90_000);
  meter.addTraces(10);
  expect(shown()).toBe("Scoring: 910 of 1,000 traces · cuda in fp16 · 1,500 tokens/s · 9 min left");
});

it.each([
  [100, "90 s"],
  [1000, "3 h"],
])("spreads the time of a first step of 100 traces, which was read ahead, over %i traces", (traces, left) => {
  const { meter, shown } = meterOf(traces);
  vi.advanceTimersByTime(1_100_000);
  meter.readAhead(100);
  vi.advanceTimersByTime(9_900);
  meter.addTokens(12_000);
  meter.addTraces(10);
  expect(shown()).toContain(`100 tokens/s · ${left} left`);
});
