package updaterequest

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
)

// awaitPolicy is the outcome while the compiled policies trail the API server.
func awaitPolicy() error {
	return &waiting{
		state: kyvernov2.Pending, reason: "waiting for the policy to be loaded", pause: 100 * time.Millisecond, quiet: true,
	}
}

// confirmPolicy makes sure that the API server has the policy as the job has it, or lacks it likewise.
// It returns the installation, which is empty if the policy's CRD is missing or terminating.
// A policy that is absent then has not been deleted, only taken away with its kind.
func (j *job) confirmPolicy(ctx context.Context) (installation string, err error) {
	kind := "Policy"
	if j.policy.Namespace == "" {
		kind = "ClusterPolicy"
	}
	if j.livePolicy, err = j.metadataOf(ctx, "kyverno.io/v1", kind, j.policy); err != nil {
		return "", fmt.Errorf("reading the policy: %w", err)
	}
	var live, loaded string
	if j.livePolicy != nil {
		live = revisionOf(j.livePolicy)
	}
	if j.program != nil {
		loaded = revisionOf(j.program.Policy)
	}
	if live != loaded {
		return "", awaitPolicy()
	}
	// After the policy, since the CRD's deletion begins before that of its objects.
	return j.readInstallation(ctx)
}

func revisionOf(policy metav1.Object) string {
	return fmt.Sprintf("%s/%d", policy.GetUID(), policy.GetGeneration())
}

// installation returns the installation that the job's policy belongs to, and has since it was created.
func (j *job) installation(ctx context.Context) (string, error) {
	policy := j.program.Policy.GetUID()
	if known, found := j.installations.Get(policy); found {
		installation, _ := known.(string)
		return installation, nil
	}
	installation, err := j.readInstallation(ctx)
	if err != nil {
		return "", err
	}
	if installation == "" {
		return "", errors.New("the policy's CRD is being deleted")
	}
	j.installations.Add(policy, installation)
	return installation, nil
}

func (j *job) readInstallation(ctx context.Context) (string, error) {
	name := client.ObjectKey{Name: "policies.kyverno.io"}
	if j.policy.Namespace == "" {
		name.Name = "clusterpolicies.kyverno.io"
	}
	crd, err := j.metadataOf(ctx, "apiextensions.k8s.io/v1", "CustomResourceDefinition", name)
	if err != nil {
		return "", fmt.Errorf("reading the CRD %s: %w", name.Name, err)
	}
	if crd == nil || crd.DeletionTimestamp != nil {
		return "", nil
	}
	return string(crd.UID), nil
}

// metadataOf reads an object as the manager. It returns nil if there is none.
func (j *job) metadataOf(
	ctx context.Context, apiVersion, kind string, name client.ObjectKey,
) (*metav1.PartialObjectMetadata, error) {
	object := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}}
	if err := j.Queue.Client.Get(ctx, name, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

// inForceSince returns a time by which the policy had its present rules, or false if that cannot be told.
func inForceSince(policy *metav1.PartialObjectMetadata) (since time.Time, known bool) {
	if policy.Generation == 1 {
		return policy.CreationTimestamp.Time, true
	}
	for _, entry := range policy.ManagedFields {
		if entry.Subresource == "" && entry.Time != nil && entry.Time.After(since) {
			since = entry.Time.Time
		}
	}
	return since, !since.IsZero()
}
