//go:build e2e && linux

package soak

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var (
	tickRate  = flag.Int("ticks", 10, "the node's ticks a second")
	crowdSize = flag.Int("clients", 100, "clients that join and leave")
	soakTime  = flag.Duration("soak", 12*time.Second, "how long they do")
	meanStay  = flag.Duration("stay", time.Second, "how long each stays, on average")
	floodTime = flag.Duration("flood", time.Second, "how long each flood lasts")
	floodRate = flag.Int("rate", 50_000, "a flood's datagrams a second")
)

const (
	// patience only keeps a failing test from hanging.
	patience = 30 * time.Second

	isolatedVar = "REPNODE_SOAK_ISOLATED"
	settingsVar = "REPNODE_SOAK_NODE"
)

// TestMain is three programs: one that makes the namespace, the tests inside it, and their node.
func TestMain(m *testing.M) {
	switch {
	case os.Getenv(settingsVar) != "":
		runGame(os.Getenv(settingsVar))
	case os.Getenv(isolatedVar) == "":
		os.Exit(isolate())
	default:
		if links := must(net.Interfaces()); len(links) != 1 || links[0].Flags&net.FlagUp != 0 {
			log.Fatalf("%s is set, but this is not a new network namespace", isolatedVar)
		}
		if out, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
			log.Fatalf("ip, of iproute2, could not bring loopback up: %v %s", err, out)
		}
		m.Run()
	}
}

// isolate runs this program again in a new network namespace, and returns its exit code.
func isolate() int {
	cmd := exec.Command(must(os.Executable()), os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolatedVar+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	err := cmd.Run()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		log.Fatalf("making a user and a network namespace: %v", err)
	}
	return cmd.ProcessState.ExitCode()
}

// must is for what fails only if the tests themselves are broken.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(fmt.Sprint("soak: ", err))
	}
}

var booted = func() time.Time {
	var uptime unix.Timespec
	check(unix.ClockGettime(unix.CLOCK_MONOTONIC, &uptime))
	return time.Now().Add(-time.Duration(uptime.Nano()))
}()

// millis is a clock that the node and its players share, and that is never set.
func millis() int64 { return time.Since(booted).Milliseconds() }
