package source

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

// Remote copies files and Git repositories named by URL into a temporary folder, which Close removes.
type Remote struct {
	// Branch is the Git branch. If it is set, what follows host/owner/repository in a URL is a folder;
	// otherwise it is the branch.
	Branch string
	// Username and Password authenticate to a Git server.
	Username, Password string

	folders []string
}

// Localize returns paths with each URL replaced by the path of a local copy.
func (r *Remote) Localize(ctx context.Context, paths []string) ([]string, error) {
	local := make([]string, len(paths))
	for i, name := range paths {
		local[i] = name
		if !strings.HasPrefix(name, "https://") && !strings.HasPrefix(name, "http://") {
			continue
		}
		address, err := url.Parse(name)
		if err != nil {
			return nil, err
		}
		if local[i], err = r.fetch(ctx, address); err != nil {
			return nil, fmt.Errorf("fetching %s: %w", address.Redacted(), err)
		}
	}
	return local, nil
}

// Close removes the copies.
func (r *Remote) Close() {
	for _, folder := range r.folders {
		_ = os.RemoveAll(folder)
	}
}

func (r *Remote) fetch(ctx context.Context, address *url.URL) (string, error) {
	folder, err := os.MkdirTemp("", "pedalion-")
	if err != nil {
		return "", err
	}
	r.folders = append(r.folders, folder)
	if r.Branch == "" && hasDataExtension(address.Path) {
		file := filepath.Join(folder, path.Base(address.Path))
		return file, download(ctx, address, file)
	}
	return r.clone(ctx, *address, folder)
}

func download(ctx context.Context, address *url.URL, file string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP %s", response.Status)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return os.WriteFile(file, body, 0o600)
}

func (r *Remote) clone(ctx context.Context, address url.URL, folder string) (string, error) {
	parts := strings.Split(strings.Trim(path.Clean(address.Path), "/"), "/")
	if len(parts) < 2 {
		return "", errors.New("expected https://host/owner/repository, then a branch or, with --git-branch, a folder")
	}
	address.Path = "/" + path.Join(parts[:2]...)
	branch, inside := r.Branch, path.Join(parts[2:]...)
	if branch == "" {
		branch, inside = inside, ""
	}
	args := []string{"clone", "--quiet", "--depth=1"}
	if branch != "" {
		args = append(args, "--branch="+branch)
	}
	git := exec.CommandContext(ctx, "git", append(args, "--", address.String(), folder)...)
	git.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0")
	if r.Password != "" {
		// The environment keeps the password out of the process list.
		credentials := base64.StdEncoding.EncodeToString([]byte(r.Username + ":" + r.Password))
		git.Env = append(git.Env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader",
			"GIT_CONFIG_VALUE_0=Authorization: Basic "+credentials)
	}
	if output, err := git.CombinedOutput(); err != nil {
		return "", fmt.Errorf("git clone: %w: %s", err, strings.TrimSpace(string(output)))
	}
	return filepath.Join(folder, inside), nil
}
