package perf

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const tick = 10 * time.Millisecond

// machine is what each tick costs the owner and each turn costs a shard, in hundredths of a tick.
type machine struct {
	cores, owner int
	shards       []int
}

// run returns the strides that the governor went through.
func (m machine) run(g *Governor, span time.Duration) []int {
	strides := []int{g.Stride()}
	for i := range int(span / tick) {
		for number, cost := range m.shards {
			if i%g.Stride() == 0 {
				g.Shard(number, tick*time.Duration(cost)/100, tick)
			}
		}
		if g.Tick(tick*time.Duration(m.owner)/100, tick, m.cores, 4); g.Stride() != strides[len(strides)-1] {
			strides = append(strides, g.Stride())
		}
	}
	return strides
}

func TestTheStrideSettlesWhereTheWorkFitsAndComesBack(t *testing.T) {
	for name, c := range map[string]struct {
		machine
		want []int
	}{
		"room to spare":                {machine{2, 40, []int{70}}, []int{1}},
		"a shard nearly out of time":   {machine{8, 5, []int{10, 85}}, []int{1, 2}},
		"a shard far out of time":      {machine{8, 5, []int{200}}, []int{1, 2, 3}},
		"past the longest stride":      {machine{8, 5, []int{900}}, []int{1, 2, 3, 4}},
		"one core for owner and shard": {machine{1, 50, []int{40}}, []int{1, 2}},
		"more shards than cores":       {machine{2, 10, []int{50, 50, 50, 50}}, []int{1, 2}},
		"a game that is slow alone":    {machine{1, 150, []int{5}}, []int{1}},
	} {
		var g Governor
		assert.Equal(t, c.want, c.run(&g, retryTime), name)
		machine{c.cores, 10, []int{10}}.run(&g, 5*time.Second)
		assert.Equal(t, 1, g.Stride(), name)
	}
}

func TestOnePauseIsNotOverload(t *testing.T) {
	var g Governor
	g.Shard(0, time.Minute, tick)
	g.Tick(time.Minute, tick, 2, 4)
	assert.Equal(t, []int{1}, machine{2, 10, []int{20}}.run(&g, time.Second))
}

func TestABusyNodeRecoversFromABadMoment(t *testing.T) {
	var g Governor
	assert.Equal(t, []int{1, 2}, machine{2, 10, []int{120}}.run(&g, 3*retryTime), "what would miss ticks is never tried")
	assert.Equal(t, []int{2, 1, 2}, machine{2, 10, []int{90}}.run(&g, retryTime+time.Second), "what has no room is, briefly")
	assert.Equal(t, []int{2, 1}, machine{2, 10, []int{70}}.run(&g, 3*retryTime))
}
