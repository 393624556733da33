package shard

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

func TestWordsAndSlotsDoNotStraddleCacheLines(t *testing.T) {
	assert.Zero(t, unsafe.Sizeof(word{})%64)
	assert.Zero(t, unsafe.Offsetof(word{}.indices)%64)
	assert.EqualValues(t, 64, unsafe.Sizeof(slot{}))
}
