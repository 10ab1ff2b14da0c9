package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Manager is one replica of the manager, running under the shipped ServiceAccount.
// Its fields may be changed between NewManager and Start, and keep their values over restarts.
type Manager struct {
	// Binary is $PEDALION_MANAGER, or else bin/manager.
	Binary     string
	Kubeconfig string
	// These are host:port.
	WebhookAddress, HealthAddress, MetricsAddress string
	// LogPath names the file that gathers the output of all its runs.
	LogPath string

	process *process
}

// NewManager prepares a replica without starting it.
func (c *Cluster) NewManager(ctx context.Context) (*Manager, error) {
	account, err := c.ServiceAccount(ctx, Namespace, "pedalion")
	if err != nil {
		return nil, err
	}
	m := &Manager{
		Binary:         cmp.Or(os.Getenv("PEDALION_MANAGER"), filepath.Join(c.Root, "bin", "manager")),
		WebhookAddress: FreeAddress(),
		HealthAddress:  FreeAddress(),
		MetricsAddress: FreeAddress(),
	}
	if m.Kubeconfig, err = c.WriteKubeconfig(account); err != nil {
		return nil, err
	}
	if m.LogPath, err = c.newFile("manager-*.log"); err != nil {
		return nil, err
	}
	c.managers = append(c.managers, m)
	return m, nil
}

// StartManager starts a new replica and waits until it is ready.
func (c *Cluster) StartManager(ctx context.Context, flags ...string) (*Manager, error) {
	m, err := c.NewManager(ctx)
	if err != nil {
		return nil, err
	}
	return m, m.Start(ctx, flags...)
}

// Start runs the replica and waits until it is ready. The flags come last, so they override the usual ones.
func (m *Manager) Start(ctx context.Context, flags ...string) (err error) {
	if m.Running() {
		return errors.New("the manager is running already")
	}
	m.process, err = startProcess(m.LogPath, m.Binary, append([]string{
		"--kubeconfig=" + m.Kubeconfig,
		"--namespace=" + Namespace,
		"--webhook-url=https://" + m.WebhookAddress,
		"--webhook-bind-address=" + m.WebhookAddress,
		"--health-probe-bind-address=" + m.HealthAddress,
		"--metrics-bind-address=" + m.MetricsAddress,
		"--exception-namespace=*",
	}, flags...)...)
	if err != nil {
		return fmt.Errorf("starting the manager (has make build run?): %w", err)
	}
	err = await(ctx, "the manager", func(ctx context.Context) error {
		if !m.Running() {
			return nil
		}
		return m.Ready(ctx)
	})
	if err == nil && !m.Running() {
		err = fmt.Errorf("the manager ended: %s", m.process.ProcessState)
	}
	if err != nil {
		m.Kill()
		return fmt.Errorf("%w\n%s", err, tail(m.LogPath))
	}
	return nil
}

// Ready asks the readiness probe.
func (m *Manager) Ready(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.HealthAddress+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answers %s", response.Status)
	}
	return nil
}

// Stop asks the replica to end, as the kubelet would, and reports an unclean exit.
func (m *Manager) Stop() error {
	if !m.Running() {
		return nil
	}
	if err := m.process.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-m.process.done:
	case <-time.After(patience):
		m.Kill()
	}
	if m.process.err != nil {
		return fmt.Errorf("stopping the manager: %w\n%s", m.process.err, tail(m.LogPath))
	}
	return nil
}

// Kill ends the replica as a crash would.
func (m *Manager) Kill() {
	if m.process != nil {
		m.process.kill()
	}
}

// Restart stops the replica and starts it on the same addresses with the given flags.
func (m *Manager) Restart(ctx context.Context, flags ...string) error {
	if err := m.Stop(); err != nil {
		return err
	}
	return m.Start(ctx, flags...)
}

// Running reports whether the process is alive.
func (m *Manager) Running() bool { return m.process != nil && m.process.running() }

// Pid is the id of the latest process.
func (m *Manager) Pid() int { return m.process.Process.Pid }

// Log returns all that the replica has printed.
func (m *Manager) Log() string {
	log, _ := os.ReadFile(m.LogPath)
	return string(log)
}
