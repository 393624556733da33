package tune

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/repnode/repnode/netio"
)

// Finding is a setting of the host that will hurt.
type Finding struct {
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

// Host is what was found in a Linux machine's settings.
type Host struct {
	Findings []Finding `json:"findings"`
	Fine     []string  `json:"fine"`
	Unknown  []string  `json:"unknown"` // that it does not show, as a virtual machine does not its governor
}

// check returns whether it could tell, and what it found wrong.
type check func(root fs.FS) (known bool, found []Finding)

// InspectHost reads /proc and /sys under root. It changes nothing.
func InspectHost(root fs.FS) (h Host) {
	for _, c := range []struct {
		name string
		check
	}{{"socket buffer limits", buffers}, {"CPU quota", quota}, {"CPU governor", governor}, {"clock source", clockSource}, {"stolen time", steal}} {
		switch known, found := c.check(root); {
		case len(found) > 0:
			h.Findings = append(h.Findings, found...)
		case known:
			h.Fine = append(h.Fine, c.name)
		default:
			h.Unknown = append(h.Unknown, c.name)
		}
	}
	return h
}

// read returns "" for a file that is not there.
func read(root fs.FS, name ...string) string {
	data, _ := fs.ReadFile(root, path.Join(name...))
	return strings.TrimSpace(string(data))
}

func buffers(root fs.FS) (known bool, found []Finding) {
	for _, name := range []string{"rmem_max", "wmem_max"} {
		limit, err := strconv.Atoi(read(root, "proc/sys/net/core", name))
		if known = err == nil; known && limit < netio.WantedBuffer {
			found = append(found, Finding{
				fmt.Sprintf("net.core.%s is %d, under the %d that a node asks for, so a burst of datagrams can be dropped", name, limit, netio.WantedBuffer),
				fmt.Sprintf("sysctl -w net.core.%s=%d, and the same in /etc/sysctl.d to keep it", name, netio.WantedBuffer),
			})
		}
	}
	return known, found
}

// quota looks at the process's cgroup and all above it, in either version of cgroups.
func quota(root fs.FS) (known bool, found []Finding) {
	for line := range strings.Lines(read(root, "proc/self/cgroup")) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(line, ":")
		if controllers != "" && !slices.Contains(strings.Split(controllers, ","), "cpu") {
			continue
		}
		known = true
		for group = path.Join("/", group); ; group = path.Dir(group) {
			dir := path.Join("sys/fs/cgroup", controllers, group)
			var allowed, period float64
			text := read(root, dir, "cpu.max") + read(root, dir, "cpu.cfs_quota_us") + " " + read(root, dir, "cpu.cfs_period_us")
			if _, err := fmt.Sscan(text, &allowed, &period); err == nil && allowed > 0 {
				found = append(found, Finding{
					fmt.Sprintf("cgroup %s has a quota of %.3g CPUs; once that is spent, every thread stops for the rest of %.0f ms", group, allowed/period, period/1000),
					"give it CPUs and no quota: AllowedCPUs for CPUQuota in systemd, --cpuset-cpus for --cpus in Docker, requests without limits in Kubernetes",
				})
			}
			if group == "/" {
				break
			}
		}
	}
	return known, found
}

func governor(root fs.FS) (known bool, found []Finding) {
	files, _ := fs.Glob(root, "sys/devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor") // the pattern is good
	slow := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return read(root, file) == "performance" })
	if len(slow) > 0 {
		found = append(found, Finding{
			fmt.Sprintf("%d of %d CPUs have a governor such as %q, so a tick starts on a core that has slowed down", len(slow), len(files), read(root, slow[0])),
			"cpupower frequency-set -g performance",
		})
	}
	return len(files) > 0, found
}

func clockSource(root fs.FS) (known bool, found []Finding) {
	source := read(root, "sys/devices/system/clocksource/clocksource0/current_clocksource")
	if slices.Contains([]string{"hpet", "acpi_pm", "jiffies"}, source) {
		found = append(found, Finding{
			fmt.Sprintf("the clock source is %s, which is slow to read, and a tick reads it in every phase", source),
			"see in dmesg why the kernel gave up on tsc, and boot with clocksource=tsc if that is sound",
		})
	}
	return source != "", found
}

func steal(root fs.FS) (known bool, found []Finding) {
	var user, nice, system, idle, waiting, irq, softIRQ, stolen float64
	_, err := fmt.Sscan(strings.TrimPrefix(read(root, "proc/stat"), "cpu"), &user, &nice, &system, &idle, &waiting, &irq, &softIRQ, &stolen)
	if share := stolen / (user + nice + system + irq + softIRQ + stolen); share > 0.01 {
		found = append(found, Finding{
			fmt.Sprintf("since boot the hypervisor has kept %.1f%% of the time that these CPUs wanted, which shows as late ticks and a ragged p99", 100*share),
			"use dedicated cores, or bare metal",
		})
	}
	return err == nil, found
}

func (h Host) String() string {
	text := "Host\n"
	for _, f := range h.Findings {
		text += fmt.Sprintf("  %s\n      fix: %s\n", f.Problem, f.Fix)
	}
	if len(h.Fine) > 0 {
		text += "  fine: " + strings.Join(h.Fine, ", ") + "\n"
	}
	if len(h.Unknown) > 0 {
		text += "  not shown by this machine: " + strings.Join(h.Unknown, ", ") + "\n"
	}
	return text
}
