//go:build sabotage

package sim

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// sabotage is a fault that is put in on purpose, to show that the tests can fail. It exists only in a build
// overlay. All are built in together, and BROKEN is true for the one that the environment names.
type sabotage struct {
	name     string
	catcher  catcher
	file     string
	old, new string
}

// catcher is a test that must fail, with this in a line of its output.
type catcher struct{ dir, test, text string }

var anySeed = breaks("")

func breaks(g Guarantee) catcher {
	return catcher{"internal/sim", "GuaranteesHold", `: seed (\d+).*` + string(g)}
}

func reports(test string, g Guarantee) catcher {
	return catcher{"internal/sim", test, string(g) + `.* is broken`}
}

func fails(dir, test string) catcher { return catcher{dir, test, "--- FAIL"} }

var sabotages = []sabotage{
	{"no resend", breaks(Converges), "shard/flight.go", "case e.sent != 0:", "case e.sent != 0 && !BROKEN:"},
	{"subobjects lag", breaks(NeverTorn), "shard/record.go", "complete || d.Any(layout, row)", "complete || !BROKEN && d.Any(layout, row)"},
	{"subobjects for all", breaks(NeverLeaks), "shard/record.go", "!c.admits(child, owned)", "!BROKEN && !c.admits(child, owned)"},
	{"markers unfiltered", breaks(NeverLeaks), "core/custom.go", "filter != nil {", "filter != nil && !BROKEN {"},
	{"segments do not wrap", anySeed, "internal/wire/sender.go", "if taken > s.segments.Len() {", "if taken > s.segments.Len() || BROKEN && next < s.first {"},
	{"messages overtake", breaks(ExactlyOnce), "shard/outbox.go", "held.Len() > 0 || !to.arrived()", "!BROKEN && held.Len() > 0 || !to.arrived()"},
	{"claims do not grow", breaks(NeverStarves), "shard/priority.go", "w.await(w.due)", "if BROKEN { w.waiting = 0 }; w.await(w.due)"},
	{"claims rest without a budget", fails("node", "PrioritiesGrowAlike"), "shard/write.go", "c.accumulatePlan()", "if !BROKEN { c.accumulatePlan() }"},
	{"claims not spent", reports("FullLink", NeverStarves), "shard/write.go", "w.waiting &^= slots", "if !BROKEN { w.waiting &^= slots }"},
	{"no share for state", reports("FullLink", NeverStarves), "shard/pacer.go", "if p.stateCredit >= minBudget {", "if !BROKEN && p.stateCredit >= minBudget {"},
	{"headers are free", fails("node", "SmallChangesAtAHighTickRate"), "shard/write.go", "stateBytes = p.Spent()\n", "if !BROKEN { stateBytes = p.Spent() }\n"},
	{"silence not slowed", breaks(Isolated), "shard/pacer.go", "if now-p.ackedAt >", "if !BROKEN && now-p.ackedAt >"},
	{"removals pile up", reports("BadClient/paused/torn", Isolated), "shard/slot.go", "c.checkRemovals()", "if !BROKEN { c.checkRemovals() }"},
	{"backlog unlimited", reports("BadClient/silent/messages", Isolated), "shard/outbox.go", "c.flushBytes) > limit {", "c.flushBytes) > limit && !BROKEN {"},
	{"no quota", reports("BadClient/flooding/destroyed", Isolated), "shard/receive.go", "in.messages >= messagesPerTick ||", "!BROKEN && in.messages >= messagesPerTick ||"},
	{"bytes are free", breaks(Isolated), "shard/pacer.go", "p.credit -= int64(all)", "if !BROKEN { p.credit -= int64(all) }"},
	{"handles lack ids", breaks(NoStale), "internal/frame/frame.go", "f.Object(index).ID == h.ID()", "(BROKEN || f.Object(index).ID == h.ID())"},

	// Each of these is what makes a shortcut safe.
	{"restricted subobjects shared", fails("node", "PrivateSubobjectIsLeftOut"), "shard/record.go",
		"links.Restricted ||", "!BROKEN && links.Restricted ||"},
	{"grouped subobjects shared", fails("node", "PrivateSubobjectIsLeftOut"), "shard/record.go",
		"len(links.Groups) > 0", "!BROKEN && len(links.Groups) > 0"},
	{"owner's record shared", anySeed, "shard/record.go", "if !s.in(w.owned) &&", "if (BROKEN || !s.in(w.owned)) &&"},
	{"replay's record shared", anySeed, "shard/record.go", "!c.replay &&", "(BROKEN || !c.replay) &&"},
	{"tokens shared", anySeed, "shard/tokens.go", "c.shard.shared.private = true", "if !BROKEN { c.shard.shared.private = true }"},
	{"shared across bases", anySeed, "shard/shared.go", "\tr := &sh.table[", "if BROKEN { key.base = 0 }; r := &sh.table["},
	{"shared across shapes", fails("node", "EndOfAPrivateSubobject"), "shard/shared.go",
		"if r.recordKey != key", "if BROKEN { key.complete = false }; if r.recordKey != key"},
	{"records not forgotten", anySeed, "shard/slot.go", "|| c.flights.hasBefore(", "|| !BROKEN && c.flights.hasBefore("},
	{"codes not forgotten", anySeed, "shard/slot.go", "if s.in(w.hot) || ", "if !BROKEN && s.in(w.hot) || "},
	{"last codes not forgotten", anySeed, "shard/slot.go",
		"s.packet = uint16(w.conn.flights.next)", "if !BROKEN { s.packet = uint16(w.conn.flights.next) }"},
	{"past not wiped", anySeed, "shard/slot.go", "w.past[i].known &= keep", "if !BROKEN { w.past[i].known &= keep }"},
	{"letters mixed up", anySeed, "shard/unreliable.go", "string(b.data(&b.letters[number-1])) == string(data)",
		"(BROKEN && len(b.data(&b.letters[number-1])) == len(data) || string(b.data(&b.letters[number-1])) == string(data))"},
	{"nodes by count", anySeed, "shard/custom.go", "!slices.Equal(scratch.all, a.handles)",
		"!slices.Equal(scratch.all, a.handles) && !(BROKEN && len(scratch.all) == len(a.handles))"},
	{"nodes by index", fails("node", "CustomNodeGivesANewObject"), "shard/custom.go",
		"|| f.Object(index).Born", "|| !BROKEN && f.Object(index).Born"},
	{"one tail for two changes", anySeed, "core/motion.go", "again>>row&1 != 0", "!BROKEN && again>>row&1 != 0"},
	{"long tail kept", anySeed, "core/motion.go", "wire.IsLong(b.history.tails[row])", "!BROKEN && wire.IsLong(b.history.tails[row])"},
	{"new pages unseen", anySeed, "grid/area.go", "o.tick > w.seen && w.areas[o.layer]", "!BROKEN && o.tick > w.seen && w.areas[o.layer]"},
	{"reopened pages kept", fails("grid", "WatchedOnce"), "grid/area.go", "p.openedAt <= w.seen &&", "(BROKEN || p.openedAt <= w.seen) &&"},
	{"jumps not followed", anySeed, "internal/wire/track.go", "isFar(words[m.Word]-was[i], reachOf(m))", "!BROKEN && isFar(words[m.Word]-was[i], reachOf(m))"},
}

// writeOverlay returns the path of an overlay with every sabotage.
func writeOverlay(t *testing.T) string {
	sources := map[string]string{}
	for _, s := range sabotages {
		original, err := os.ReadFile(s.file)
		require.NoError(t, err)
		source, dir := cmp.Or(sources[s.file], string(original)), filepath.Dir(s.file)
		require.Equal(t, 1, strings.Count(source, s.old), "%q needs %q once in %s", s.name, s.old, s.file)
		sources[s.file] = strings.Replace(source, s.old, strings.ReplaceAll(s.new, "BROKEN", fmt.Sprintf("(sabotage == %q)", s.name)), 1)
		sources[filepath.Join(dir, "sabotage.go")] = fmt.Sprintf(`package %s; import "os"; var sabotage = os.Getenv("SABOTAGE")`, filepath.Base(dir))
	}

	dir, replace := t.TempDir(), map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		require.NoError(t, os.WriteFile(replace[path], []byte(source), 0o600))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	require.NoError(t, err)
	path := filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(path, overlay, 0o600))
	return path
}

// run runs the test until it prints the text, and returns the match. It is nil if the test passes.
func (c catcher) run(t *testing.T, binaries, sabotage string, flags ...string) []string {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	cmd := exec.CommandContext(ctx, filepath.Join(binaries, filepath.Base(c.dir)+".test"), append(flags, "-test.v", "-test.run="+c.test)...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "SABOTAGE="+sabotage)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	for lines, text := bufio.NewScanner(output), regexp.MustCompile(c.text+".*"); lines.Scan(); {
		if match := text.FindStringSubmatch(lines.Text()); match != nil {
			stop()
			_ = cmd.Wait() // it was killed
			return match
		}
	}
	require.NoError(t, cmd.Wait(), "it failed, but not with %s", c.text)
	return nil
}

func TestSabotageIsCaught(t *testing.T) {
	t.Chdir("../..")
	binaries := t.TempDir()
	output, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", writeOverlay(t), "-o", binaries, "./internal/sim", "./node", "./grid").CombinedOutput()
	require.NoError(t, err, "%s", output)
	for _, s := range sabotages {
		t.Run(s.name, func(t *testing.T) {
			var flags []string
			if s.catcher.test == anySeed.test {
				flags = []string{"-seeds=300", "-failures=300"}
			}
			failure := s.catcher.run(t, binaries, s.name, flags...)
			require.NotNil(t, failure, "nothing caught it")
			t.Log(strings.TrimPrefix(failure[0], ": "))
			if flags != nil {
				flags = []string{"-seeds=1", "-seed=" + failure[1]}
			}
			require.Nil(t, s.catcher.run(t, binaries, "", flags...), "that fails without the sabotage too")
		})
	}
}
