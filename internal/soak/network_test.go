//go:build e2e && linux

package soak

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/perf"
)

const fewPlayers = 40

// drop has nftables drop the datagrams to the node that match one expression, and those from it that
// match another, until heal is called.
func (h *host) drop(toNode, fromNode string) (heal func()) {
	nft := func(format string, args ...any) {
		out, err := exec.Command("nft", fmt.Sprintf(format, args...)).CombinedOutput()
		require.NoError(h.t, err, "nft, of nftables: %s", out)
	}
	nft(`table ip node%[1]d { chain input { type filter hook input priority 0;
		ip daddr %[2]v udp dport %[1]d %[3]s drop; ip saddr %[2]v udp sport %[1]d %[4]s drop; }; }`,
		h.addr.Port(), h.addr.Addr(), toNode, fromNode)
	return func() { nft("delete table ip node%d", h.addr.Port()) }
}

// partition cuts these players off, both ways.
func (h *host) partition(players []*player) (heal func()) {
	var list []string
	for _, p := range players {
		list = append(list, p.addr.String())
	}
	set := "{ " + strings.Join(list, ", ") + " }"
	return h.drop("ip saddr "+set, "ip daddr "+set)
}

func TestPlayersJoinAndConvergeThroughLoss(t *testing.T) {
	t.Parallel()
	const quarter = "numgen random mod 4 == 0"
	h := newHost(t, fewPlayers, settings{})
	t.Cleanup(h.drop(quarter, quarter))
	c := newCrowd(h, fewPlayers)
	time.Sleep(2 * time.Second)
	c.stayedFresh()
	c.converge()

	r := c.ask(look)
	t.Log(r.counts())
	assert.Greater(t, r.Counters[perf.PacketsLost], r.Counters[perf.PacketsOut]/8, "the rules lost too little")
	assert.Empty(t, r.Leaves)
}

func TestAShortPartitionDropsNobody(t *testing.T) {
	t.Parallel()
	c := newCrowd(newHost(t, fewPlayers, settings{}), fewPlayers)
	cutOff, others := c.players[:fewPlayers/2], c.players[fewPlayers/2:]
	heal := c.partition(cutOff)
	c.all(cutOff, "hears nothing for 2 s", func(p *player) bool { return millis()-p.stamp.Load() > 2000 })
	c.play(others)
	heal()
	healed := time.Now()
	c.all(cutOff, "catches up", func(p *player) bool { return millis()-p.stamp.Load() < usualAge })
	t.Logf("all had fresh state %v after the partition", time.Since(healed).Round(time.Millisecond))
	c.converge()
	assert.Empty(t, c.ask(look).Leaves)
}

func TestPlayersResumeAfterALongPartition(t *testing.T) {
	t.Parallel()
	const timeout = 4 * time.Second
	c := newCrowd(newHost(t, fewPlayers, settings{Timeout: timeout, ResumeTime: time.Minute}), fewPlayers)
	cutOff, others := c.players[:fewPlayers/2], c.players[fewPlayers/2:]
	heal := c.partition(cutOff)
	time.Sleep(timeout + time.Second)
	c.play(others)
	heal()
	c.all(cutOff, "resumes", func(p *player) bool { return p.resumes.Load() > 0 })
	c.converge()
	for _, p := range others {
		assert.Zero(t, p.resumes.Load(), p.name)
	}
	assert.Empty(t, c.ask(look).Leaves)
}

func TestPlayersKeepTheirConnectionsAtNewPortsAndAddresses(t *testing.T) {
	t.Parallel()
	c := newCrowd(newHost(t, fewPlayers, settings{}), fewPlayers)
	for round := range 4 {
		for _, p := range c.players {
			from := p.addr
			if round%2 == 1 {
				from = newAddress()
			}
			p.line.Load().move(from)
		}
		c.play(c.players)
	}
	c.stayedFresh()
	c.converge()
	assert.Equal(t, fewPlayers, c.ask(look).Joins)
}

func TestANodeRestartsOnItsPort(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		end  func(*host)
		told client.Cause
	}{
		"stopped": {(*host).stop, client.Shutdown},
		"killed":  {(*host).kill, client.Refused}, // when it tries to resume
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := settings{Timeout: 4 * time.Second, ResumeTime: time.Minute, SpentFile: filepath.Join(t.TempDir(), "spent")}
			c := newCrowd(newHost(t, fewPlayers, s), fewPlayers)
			old, next := c.players, make([]*player, fewPlayers)
			for i, p := range old {
				next[i] = c.ticket(p.name, p.room) // tokens from before the restart must be good after it
			}
			c.players = nil
			test.end(c.host)
			c.start()
			for _, p := range next {
				_, err := c.enter(p)
				require.NoError(t, err)
				c.players = append(c.players, p)
			}
			c.refusesAgain(old)
			for _, p := range old {
				c.until(p.name+" is told", p.gone)
				assert.True(t, endedAs(p.err, test.told), "%s: %v", p.name, p.err)
			}
			c.converge()
			r := c.ask(look)
			t.Logf("old clients were told %q; %s", old[0].err, r.counts())
			assert.Equal(t, fewPlayers, r.Joins)
		})
	}
}
