package node_test

import (
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/repnode/repnode/node"
)

func affinity() (set unix.CPUSet) {
	_ = unix.SchedGetaffinity(0, &set) // an empty set fails the test
	return set
}

func only(cpu int) (set unix.CPUSet) {
	set.Set(cpu)
	return set
}

func TestUDPOwnerAndShardsRunWhereTheyArePinned(t *testing.T) {
	runtime.LockOSThread() // so that it is the same thread that is looked at afterwards
	defer runtime.UnlockOSThread()
	before := affinity()
	var cpus []int
	for cpu := 0; len(cpus) < before.Count(); cpu++ {
		if before.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	first, last := cpus[0], cpus[len(cpus)-1]
	s := newServer(t, node.Config{OwnerCPUs: []int{first}, ShardCPUs: []int{last}})
	var shard atomic.Value
	s.World().SetNode("where", onShard(func() { shard.Store(affinity()) }))
	s.join("ada")
	s.until("the shard has run", func() bool { return shard.Load() != nil })
	assert.Equal(t, []any{only(first), only(last)}, []any{affinity(), shard.Load()})
	require.NoError(t, s.Close())
	assert.Equal(t, before, affinity())

	_, err := node.New(node.Config{ShardCPUs: []int{last, 1023}})
	assert.ErrorContains(t, err, "ShardCPUs is")
	assert.ErrorContains(t, err, "CPU 1023 is not there")
}
