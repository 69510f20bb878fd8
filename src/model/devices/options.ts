export const DEVICE_CHOICES = ["auto", "cpu"] as const;

/** Where and how a model runs on this machine. */
export interface DeviceOptions {
  device?: (typeof DEVICE_CHOICES)[number] | undefined;
}
