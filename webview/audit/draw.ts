import type { AuditModel } from "../../src/features/audit/page";
import { drawAudit } from "./audit";
import type { BoardCanvas } from "../boards/canvas";

export const draw = (canvas: BoardCanvas, { audit }: AuditModel): void => drawAudit(canvas, audit);
