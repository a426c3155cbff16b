# Every replica reads this, so it needs a storage class that many nodes can mount.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: query2box-model
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 5Gi}
