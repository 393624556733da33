package tune

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/bench"
	"github.com/repnode/repnode/internal/serve"
	"github.com/repnode/repnode/perf"
)

// model is a machine on which a player costs so much of a shard, and more matches than seats miss ticks.
func model(player time.Duration, seats int) Measure {
	return func(_ context.Context, scene bench.Options, load Load) ([]Match, error) {
		matches := make([]Match, load.Matches)
		for i := range matches {
			wall := player * time.Duration(*scene.Conns) / time.Duration(*scene.Shards)
			matches[i].Phases[perf.Wall], matches[i].Result.BotFramesPerTick = perf.Spread{P50: wall / 2, P99: wall}, 1
		}
		matches[len(matches)-1].Result.MissedTicks = max(0, load.Matches-seats)
		return matches, nil
	}
}

func run(t *testing.T, o Options, measure Measure) (r *Report, text string) {
	last := -1
	r, err := Run(t.Context(), o, measure, func(done, total int, _ Load) {
		require.Equal(t, last+1, done)
		require.Less(t, done, total)
		last = done
	})
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, r.WriteText(&out))
	return r, out.String()
}

func TestCapacitiesAreLoadsThatWereRunAndFitted(t *testing.T) {
	r, text := run(t, Defaults(4), model(40*time.Microsecond, 13))
	var swept []Setting
	for _, trial := range r.Sweep {
		swept = append(swept, trial.Setting)
	}
	assert.Equal(t, []Setting{{1, 1}, {2, 1}, {2, 2}, {4, 1}, {4, 2}, {4, 4}}, swept)
	assert.Equal(t, Setting{2, 2}, r.Chosen.Setting, "the leanest with half the budget to spare")
	assert.Contains(t, text, "Players in one match: 500 fit, and 550 did not")
	assert.Contains(t, text, "Matches at once: 13 fit, and 14 did not")
	assert.Contains(t, r.Matches.Trials, Trial{Load: Load{Setting{2, 2}, 100, 13}, P50: 1000, P99: 2000, Fits: true})
	assert.NoError(t, r.Err())
}

func TestASearchThatReachesItsLimitSaysSo(t *testing.T) {
	o := Defaults(1)
	o.MaxMatches = 3
	_, text := run(t, o, model(time.Nanosecond, 99))
	assert.Contains(t, text, "Players in one match: at least 1000,", "a player needs one of the scene's objects")
	assert.Contains(t, text, "Matches at once: at least 3,")
}

func TestIfNothingFitsThereIsNoConfig(t *testing.T) {
	r, text := run(t, Defaults(2), model(time.Millisecond, 99))
	assert.Contains(t, text, "Players in one match: 10 fit, and 11 did not")
	assert.Contains(t, text, "Matches at once: none that was tried fits")
	assert.Empty(t, r.Config())
	assert.ErrorContains(t, r.Err(), "no setting holds match to a tick_wall p99 of 5ms")
}

func TestWhyALoadDoesNotFit(t *testing.T) {
	budget := perf.Budget{Phase: perf.Gather, Limit: time.Millisecond}
	for want, spoil := range map[string]func(*Match){
		"":                                   func(m *Match) { m.Phases[perf.Wall].P99 = time.Second },
		"over the budget":                    func(m *Match) { m.Phases[perf.Gather].P99 = 2 * time.Millisecond },
		"ticks began late":                   func(m *Match) { m.Phases[perf.Late].P99 = 10 * time.Millisecond },
		"overloaded: 1 ticks shed, 0 missed": func(m *Match) { m.Result.ShedTicks = 1 },
		"the bots fell behind, not the node": func(m *Match) { m.Result.BotFramesPerTick = 0.5 },
	} {
		good := Match{Result: bench.Result{BotFramesPerTick: 1}}
		matches := []Match{good, good, good}
		spoil(&matches[1])
		trial, err := judge(Load{}, matches, nil, budget)
		require.NoError(t, err)
		assert.Equal(t, []any{want, want == ""}, []any{trial.Why, trial.Fits})
	}
	_, err := judge(Load{}, []Match{{Result: bench.Result{Wrong: "object 7"}}}, nil, budget)
	assert.ErrorContains(t, err, "a mirror was wrong: object 7")
	trial, err := judge(Load{}, nil, &matchFailure{"too many open files"}, budget)
	require.NoError(t, err)
	assert.Equal(t, "it could not be run: too many open files", trial.Why)
}

func TestAnInterruptedRunKeepsWhatItMeasured(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	r, err := Run(ctx, Defaults(2), model(time.Microsecond, 99), func(done, _ int, _ Load) {
		if done == 4 {
			cancel(errors.New("Ctrl-C"))
		}
	})
	assert.EqualError(t, err, "Ctrl-C")
	assert.Equal(t, 200, r.Players.Fits)
	assert.NotEmpty(t, r.Config())
}

func TestServeTakesTheConfig(t *testing.T) {
	o := Defaults(2)
	o.Scene.Scene, o.MaxPlayers, o.MaxMatches = new("huge"), 0, 0
	r, _ := run(t, o, model(time.Microsecond, 1))
	path := filepath.Join(t.TempDir(), "node.toml")
	save, err := Reserve(path)
	require.NoError(t, err)
	require.NoError(t, save(r.Config()))
	_, err = Reserve(path)
	assert.ErrorIs(t, err, os.ErrExist)

	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	serve.AddFlags(flags)
	require.NoError(t, flags.Parse([]string{"--config", path}))
	c, err := serve.Load(flags, func(string) string { return "" })
	require.NoError(t, err)
	assert.Equal(t, []int{2, 2, 200_000, 4000}, []int{c.GOMAXPROCS, c.Node.Shards, c.Node.MaxObjects, c.Node.MaxConnections})
}

func host(files map[string]string) Host {
	root := fstest.MapFS{}
	for name, text := range files {
		root[name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	return InspectHost(root)
}

func TestHostSettingsThatHurtComeWithTheirFix(t *testing.T) {
	bad := host(map[string]string{
		"proc/sys/net/core/rmem_max": "212992", "proc/sys/net/core/wmem_max": "8388608",
		"proc/self/cgroup": "0::/games.slice/a.service", "sys/fs/cgroup/games.slice/cpu.max": "150000 100000",
		"sys/fs/cgroup/games.slice/a.service/cpu.max":                     "max 100000",
		"sys/devices/system/cpu/cpu0/cpufreq/scaling_governor":            "performance",
		"sys/devices/system/cpu/cpu1/cpufreq/scaling_governor":            "powersave",
		"sys/devices/system/clocksource/clocksource0/current_clocksource": "hpet",
		"proc/stat": "cpu  700 0 200 9000 5 0 50 50 0 0",
	})
	assert.Len(t, bad.Findings, 5)
	for _, want := range []string{
		"sysctl -w net.core.rmem_max=8388608", "/games.slice has a quota of 1.5 CPUs", `1 of 2 CPUs have a governor such as "powersave"`, "is hpet",
		"kept 5.0%",
	} {
		assert.Contains(t, bad.String(), want)
	}

	old := map[string]string{"proc/self/cgroup": "4:memory:/x\n3:cpu,cpuacct:/docker/1", "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000"}
	old["sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us"] = "50000"
	assert.Contains(t, host(old).String(), "a quota of 0.5 CPUs")
	old["sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us"] = "-1"
	assert.Equal(t, Host{Fine: []string{"CPU quota"}, Unknown: []string{"socket buffer limits", "CPU governor", "clock source", "stolen time"}}, host(old))
}

func TestATrialThatCouldNotBeRunIsNotTheFastest(t *testing.T) {
	slow := Trial{P99: 9000, Why: "over the budget"}
	assert.Equal(t, slow, choose([]Trial{{Why: "it could not be run"}, slow}, time.Millisecond))
}
